import { PlanchartError } from '../../machines/model/errors.ts'
import type { Revision } from '../../machines/model/files.ts'
import type { Plan } from '../../machines/model/plan.ts'
import type { Services } from '../services.ts'
import { repositoryOf } from './files.ts'

/** Consent is for the files that were shown, so a caller who names a fingerprint must name theirs. */
export async function assertFingerprint(
  services: Services,
  plan: Plan,
  revision: Revision | null | undefined,
  expected: string,
): Promise<void> {
  if (revision && (await repositoryOf(services, plan).fingerprint(revision)) === expected) return
  const advice = `Review them again with ${services.planCommandLine(plan.id)('diff')}`
  throw new PlanchartError('ILLEGAL_STATE', `The plan's files have changed since they were reviewed. ${advice}`)
}
