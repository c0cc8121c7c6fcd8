import { PlanchartError } from '../../index.ts'
import { Declined } from './exit.ts'
import { columns } from './render/table.ts'
import { bold, dim, indent } from './render/text.ts'
import { ago, brief } from './render/words.ts'
import type { Session } from './session.ts'

const MAX_CHOICES = 20

/** Asks which of a plan's newest checkpoints to go back to, since those of a wrap have no names to tell them apart. */
export async function chooseCheckpoint(session: Session, id: string): Promise<string> {
  if (!session.canAsk) {
    const list = (await session.runtime()).commandLine('plan checkpoints')
    throw new PlanchartError('INVALID_INPUT', `Missing required argument 'checkpoint'. Next: ${list}`)
  }
  const plan = await session.planToMove(id)
  const live = (await plan.checkpoints()).checkpoints.filter(({ superseded }) => !superseded)
  // The library says why a plan that has no checkpoints, or is over, cannot go back.
  if (live.length === 0 || !(await plan.moves()).rollback) return 'base'
  const choices = live.slice(-MAX_CHOICES)
  const rows = choices.map(({ label, createdAt }, index) => [bold(`${index + 1}`), dim(ago(createdAt)), brief(label)])
  const earlier = live.length - choices.length
  session.stderr.print(
    indent([earlier > 0 && dim(`${earlier} earlier, which plan checkpoints lists`), ...columns(rows)]),
  )
  const answer = await session.answerTo('Go back to just after which?', `1-${choices.length}`)
  if (answer === '') throw new Declined()
  const chosen = choices.find((_, index) => answer === `${index + 1}`)
  if (!chosen) throw new PlanchartError('INVALID_INPUT', `The answer must be a number from 1 to ${choices.length}`)
  return chosen.checkpointId
}
