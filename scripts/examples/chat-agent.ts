import { appendFile } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Actor } from 'planchart'

/** Stands in for a model, so that the example needs no key. It takes dictation into NOTES.md, a word at a time. */
export function scribe(paceMs: number): Actor {
  return {
    async execute({ prompt = '' }, ctx) {
      const file = join(ctx.cwd, 'NOTES.md')
      for (const [index, word] of prompt.split(/(?= )/).entries()) {
        if (index > 0) await sleep(paceMs, null, { signal: ctx.signal })
        await appendFile(file, word)
        ctx.emit(word)
      }
      await appendFile(file, '\n')
      const earlierReplies = Object.values(await ctx.outputs())
      return `That is note ${earlierReplies.length + 1}.`
    },
  }
}
