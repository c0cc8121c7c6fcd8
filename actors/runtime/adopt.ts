import type { PlanCommand } from '../../machines/model/command.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import { isAtRest, isRecoverable } from '../../machines/model/plan.ts'
import { type Entry, isDetached } from '../../store/journal.ts'
import type { Owner } from '../../store/store.ts'
import type { PlanScope } from '../activities/activity.ts'
import type { OwnedPlan } from '../activities/owned-plan.ts'
import { findProject, ownerMarker, recognize } from '../plans/files.ts'
import { asInterrupted, asRequeued, describeOwner, interruptionOf, ownershipOf } from '../plans/ownership.ts'
import { ProcessGroups } from '../processes/index.ts'
import type { Services } from '../services.ts'
import { assertAllowed } from './commands.ts'

/** The plan may be taken up; or the command has nothing to do; or it is another's; or it moved while we looked. */
type Found =
  | { entry: Entry; isOrphan: boolean }
  | { result: { entry: Entry; warnings: string[] } }
  | { owner: Owner; entry: Entry }
  | undefined

/** Reads a plan that this process does not own, and throws if the command is not legal for it. It writes nothing. */
export async function lookUp(services: Services, planId: string, command: PlanCommand): Promise<Found> {
  const { journal, store } = services
  const entry = await journal.read(planId)
  const ownership = await ownershipOf(store, entry)
  if (ownership.kind === 'owned') return { owner: ownership.owner, entry }
  const isOrphan = ownership.kind === 'orphaned'
  if (isOrphan && (await journal.read(planId)).revision !== entry.revision) return undefined
  if (command.name === 'take' && !isDetached(entry)) return { result: { entry, warnings: [] } }
  const hasWork = assertAllowed(command, (isOrphan ? asRequeued(asInterrupted(entry)) : entry).body, services)
  return hasWork || isOrphan ? { entry, isOrphan } : { result: { entry, warnings: [] } }
}

export function ownedBy({ planCommandLine }: Services, owner: Owner, planId: string, remark = ''): PlanchartError {
  const advice = `Wait for it, or stop it with ${planCommandLine(planId)('pause')}`
  return new PlanchartError('PLAN_OWNED', `Plan ${planId} is being run by ${describeOwner(owner)}${remark}. ${advice}`)
}

/** Leaves the files of a plan at rest as its state says. That also ends a restore which its owner did not live to end. */
export async function tidy({ planActor, workspace }: PlanScope): Promise<void> {
  await workspace.tidy()
  if (planActor.plan.activity === 'restoring') planActor.send({ type: 'RESTORED' })
}

/** Puts a detached plan that has lost its worker back in line for another. */
export function requeue(planActor: OwnedPlan): void {
  if (planActor.isDetached && isRecoverable(planActor.plan)) planActor.send({ type: 'RESUME', as: 'recovery' })
}

/** Finishes or undoes a half-written apply. Until it can, the apply stays open, and no move is taken. */
async function settleApply({ services, planActor, workspace }: PlanScope, isCancelling: boolean): Promise<void> {
  const { id, applyIntent, project: link } = planActor.plan
  if (!applyIntent || !link) return
  // A push is settled where it was sent, whatever has become of the project's entry.
  const found = link.remote ? undefined : await findProject(services, planActor.plan)
  const isThere = found && (await recognize(link, found)) === 'same'
  const project = link.remote ? { path: link.remote.url, include: [] } : isThere && found
  if (!project) {
    const message = `Apply was cut short, and project ${link.name} is not there to be checked. It may be partly written.`
    if (isCancelling && !found) return planActor.send({ type: 'WARN', message })
    const register = services.commandLine('project create', link.name, '--path DIR --update')
    const giveUp = `${found ? `${services.commandLine('project delete', link.name)}, then ` : ''}${services.planCommandLine(id)('cancel')}`
    throw new PlanchartError(
      'ILLEGAL_STATE',
      `${message} Put it back, or say where it is with ${register}. If it is gone for good: ${giveUp}`,
    )
  }
  const { applied, warnings } = await workspace.repository.settleApply(applyIntent, project)
  for (const message of warnings) planActor.send({ type: 'WARN', message })
  if (applied) planActor.send({ type: 'APPLIED', applied })
}

/** Takes over a plan whose owner is gone, and brings it to rest with nothing left running or half done. */
export async function adopt(scope: PlanScope, isCancelling: boolean): Promise<void> {
  const { services, planActor } = scope
  const orphan = planActor.entry
  // Before the claim, which overwrites the only record of whose processes these are.
  const marker = ownerMarker(orphan.owner ?? services.store.self, orphan.id)
  await new ProcessGroups(services.dataDir, orphan.id, services).endLeftovers(marker)
  await planActor.claim()
  await settleApply(scope, isCancelling)
  if (!isAtRest(planActor.plan)) planActor.send(interruptionOf(orphan))
  await tidy(scope)
  requeue(planActor)
}
