/** One action over many repositories: `node overnight.js ACTION_FILE BRANCH REPOSITORY...`. Run it again to mend. */

import { basename, resolve } from 'node:path'
import { createRuntime, type Outcome } from 'planchart'

const [file, branch, ...repositories] = process.argv.slice(2)
if (!file || !branch) throw new Error('Usage: overnight.js ACTION_FILE BRANCH REPOSITORY...')

const runtime = await createRuntime({ concurrency: 4 })
const action = await runtime.actions.load(file, { update: true })

async function migrate(folder: string): Promise<Outcome> {
  const project = await runtime.projects.at(folder)
  const plan = await runtime.plans.use(action.name, {
    projects: [project.name],
    // No path in it: tomorrow's clone may be somewhere else.
    key: `${branch}:${basename(resolve(folder))}`,
    labels: { batch: String(branch) },
    apply: { branch },
  })
  const outcome = await plan.carryOn()
  return outcome.state === 'complete' ? plan.apply({ branch }) : outcome
}

async function report(folder: string): Promise<string> {
  try {
    const { applied, errorMessage, state, nextCommands, warnings } = await migrate(folder)
    for (const warning of warnings) console.error(`${folder}: ${warning}`)
    if (applied) return `ok      ${folder}  ${applied.commit ?? 'no change'}`
    process.exitCode = 1
    return `failed  ${folder}  ${errorMessage ?? state}\n        ${nextCommands[0]}`
  } catch (refusal) {
    process.exitCode = 1
    return `failed  ${folder}  ${(refusal as Error).message}`
  }
}

console.log((await Promise.all(repositories.map(report))).join('\n'))
await runtime.close()
