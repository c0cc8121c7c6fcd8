import { PlanchartError } from '../../machines/model/errors.ts'
import { isAtRest } from '../../machines/model/plan.ts'
import { findProject, ownerMarker, recognize } from '../plans/files.ts'
import { interruptionOf } from '../plans/ownership.ts'
import { ProcessGroups } from '../processes/index.ts'
import type { Tenure } from './tenure.ts'

/** Finishes or undoes a half-written apply. Until it can, the apply stays open, and no move is taken. */
async function settleApply({ services, held, sandbox }: Tenure, isCancelling: boolean): Promise<void> {
  const { id, applyIntent, project: link } = held.plan
  if (!applyIntent || !link) return
  // A push is settled where it was sent, whatever has become of the project's entry.
  const found = link.remote ? undefined : await findProject(services, held.plan)
  const isThere = found && (await recognize(link, found)) === 'same'
  const project = link.remote ? { path: link.remote.url, include: [] } : isThere && found
  if (!project) {
    const message = `Apply was cut short, and project ${link.name} is not there to be checked. It may be partly written.`
    if (isCancelling && !found) return held.send({ type: 'WARN', message })
    const register = services.commandLine('project create', link.name, '--path DIR --update')
    const giveUp = `${found ? `${services.commandLine('project delete', link.name)}, then ` : ''}${services.planCommandLine(id)('cancel')}`
    throw new PlanchartError(
      'ILLEGAL_STATE',
      `${message} Put it back, or say where it is with ${register}. If it is gone for good: ${giveUp}`,
    )
  }
  const { applied, warnings } = await sandbox.repository.settleApply(applyIntent, project)
  for (const message of warnings) held.send({ type: 'WARN', message })
  if (applied) held.send({ type: 'APPLIED', applied })
}

/** Takes over a plan whose owner is gone, and brings it to rest with nothing left running or half done. */
export async function adopt(tenure: Tenure, isCancelling: boolean): Promise<void> {
  const { services, held, sandbox } = tenure
  const orphan = held.entry
  // Before the claim, which overwrites the only record of whose processes these are.
  const marker = ownerMarker(orphan.owner ?? services.store.self, orphan.id)
  await new ProcessGroups(services.dataDir, orphan.id, services).endLeftovers(marker)
  await held.claim()
  await settleApply(tenure, isCancelling)
  if (!isAtRest(held.plan)) held.send(interruptionOf(orphan))
  await sandbox.tidy()
  held.requeue()
}
