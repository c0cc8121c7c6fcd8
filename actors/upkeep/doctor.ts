import { stat } from 'node:fs/promises'
import { PlanchartError } from '../../machines/model/errors.ts'
import { shellQuote } from '../../machines/model/shell-quote.ts'
import { unlessMissing } from '../../store/git/disk.ts'
import { gitVersion } from '../../store/git/index.ts'
import type { Damage } from '../../store/store.ts'
import { asCall } from '../plans/exclusively.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'
import { Examiner, type Finding } from './examiner.ts'
import { findLeftovers } from './leftovers.ts'
import { byPlan, isDamage, type Survey, survey } from './survey.ts'

export interface DoctorReport {
  dataDir: string
  gitVersion: string | null
  plansChecked: number
  /** Empty when all is well. */
  findings: Finding[]
}

export function doctor(services: Services, router: PlanRouter): Promise<DoctorReport> {
  return asCall('check the data folder', async () => {
    const damage = await services.store.verify()
    const { trees, unreadable } = await surveyOrRefuse(services, damage)
    const entries = trees.flat()
    const git = await gitVersion(process.env)
    const hasGit = git?.supported === true

    const findings = await checkFolder(services)
    if (!hasGit) {
      const message = `Plans with a project need git 2.38 or later; found ${git?.text ?? 'none'}. Install it.`
      findings.push({ check: 'git', planId: null, message, command: null })
    }
    const lost = damage.filter(({ planId }) => planId === null)
    for (const { message } of lost) {
      const advice = 'Export the plans that can be read, and import them into a new data folder.'
      const command = services.commandLine('export --out rescued.planchart')
      findings.push({ check: 'store', planId: null, message: `${message} ${advice}`, command })
    }

    const examiner = new Examiner(services, router, hasGit)
    const damaged = new Map([...unreadable, ...byPlan(damage)])
    for (const [planId, message] of damaged) findings.push(examiner.damaged(planId, message))
    for (const entry of entries) if (!damaged.has(entry.id)) findings.push(...(await examiner.examine(entry)))
    if (hasGit && lost.length === 0) findings.push(...(await checkLeftovers(services)))

    const plansChecked = new Set([...entries.map(({ id }) => id), ...damaged.keys()]).size
    return { dataDir: services.dataDir, gitVersion: git?.text ?? null, plansChecked, findings }
  })
}

async function surveyOrRefuse(services: Services, damage: Damage[]): Promise<Survey> {
  try {
    return await survey(services)
  } catch (cause) {
    if (!isDamage(cause)) throw cause
    const reason = (damage[0] ?? cause).message.replace(/ (Run `|Restore that ).*$/, '')
    const left = 'Sandboxes, checkpoints and logs are untouched. Restore the folder from a backup, or use another.'
    throw new PlanchartError('STORE_DAMAGED', `The plans cannot be listed. ${reason} ${left}`, { cause })
  }
}

async function checkFolder({ dataDir }: Services): Promise<Finding[]> {
  const mode = ((await unlessMissing(stat(dataDir)))?.mode ?? 0) & 0o777
  if ((mode & 0o077) === 0) return []
  const message = `Other users can look into ${dataDir} (mode ${mode.toString(8)}).`
  return [{ check: 'folder', planId: null, message, command: `chmod 700 ${shellQuote(dataDir)}` }]
}

async function checkLeftovers(services: Services): Promise<Finding[]> {
  const findings: Finding[] = []
  for await (const { kind, planId, where } of findLeftovers(services)) {
    const message = `Left over${planId ? ` from plan ${planId}` : ''}, and no longer in use: ${kind} ${where}`
    findings.push({ check: 'leftover', planId, message, command: services.commandLine('gc') })
  }
  return findings
}
