import { writeFileSync } from 'node:fs'
import { join } from 'node:path'

/** The actors of the fixture's second data folder. `note` hears of each call and undo that is really made. */
export function actorsThat(note) {
  return {
    deployer: {
      async execute(_step, ctx) {
        const machine = await ctx.once('create', () => {
          note('create')
          writeFileSync(join(ctx.cwd, 'machine.txt'), 'vm-1\n')
          return 'vm-1'
        })
        return { machine, ci: (await ctx.waitFor('ci')).payload }
      },
      undo: (_step, ctx) => note(`undo ${ctx.calls[0].name}`),
    },
    counter: {
      async execute(_step, ctx) {
        let sum = 0
        for (let number = 1; number <= 60; number++) {
          sum += await ctx.once('count', () => {
            note(number)
            return number
          })
        }
        return sum
      },
    },
  }
}
