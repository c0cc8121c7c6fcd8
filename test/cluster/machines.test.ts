import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { WorkerProcess } from '../../scripts/soak/cluster/fleet.ts'
import { processStart } from '../../store/processes.ts'
import { at, steps, until } from '../support/world.ts'
import { HOLD, note, Team } from './team.ts'

test('children on several workers change one remote, run and reviewed from a machine that ran nothing', async () => {
  const team = await Team.gather()
  const [remote, store] = [join(team.root, 'remote.git'), ['--store', team.url]]
  team.git('clone', '-q', '--bare', '.', remote)
  await team.client.projects.create({ name: 'site', remote })
  await team.client.actions.create({ name: 'part', steps: steps(`${note('ran')}; ${HOLD}; echo made > "$PLAN_ID"`) })
  const plans = ['a', 'b'].map((name) => ({ name, action: 'part' }))
  const file = team.actionFile({ steps: [{ name: 'all', children: { plans } }] })
  await Promise.all([team.worker({ concurrency: 1 }), team.worker({ concurrency: 1 })])

  await team.json(2, 'run', file, '--project', 'site', '--include', '.env', ...store)
  const id = (await team.json(0, 'run', file, '--project', 'site', '--detach', ...store)).data.plan_id
  await team.hears(2)
  team.fix()
  const { data } = await team.json(0, 'plan', 'wait', id, ...store)
  const made = data.child_plans.map((child: { plan_id: string }) => child.plan_id)
  expect((await team.json(0, 'plan', 'diff', id, ...store)).data.files).toMatchObject(
    made.map((path: string) => ({ path })),
  )
  await team.json(0, 'plan', 'apply', id, '--yes', ...store)
  expect(team.git('-C', remote, 'ls-tree', '--name-only', 'main').split('\n')).toEqual([...made, 'README.md'])
})

test('what a killed worker left running is ended by the next worker on its machine', async () => {
  const team = await Team.gather()
  const dataDir = join(team.root, 'machine')
  // Without its marker, it is as far out of its successor's reach as it would be on another machine.
  const plan = await team.bare({ steps: steps(`exec env -u PLANCHART_OWNER sh -c '${note('$$')}; ${HOLD}'`) })
  const killed = new WorkerProcess(dataDir, { ...process.env, PLANCHART_STORE: team.url })
  onTestFinished(() => void killed.kill())
  await plan.execute({ detach: true })
  await team.hears(1)
  // On a busy machine the step can speak before its worker has noted it.
  const isNote = (path) => path.endsWith(`${plan.id}.${team.noted()[0]}`) && team.read(path, dataDir)
  await until(() => readdirSync(dataDir, { recursive: true }).some(isNote))
  await killed.kill()
  await team.lapse(plan.id)
  await team.worker()
  await team.hears(2)

  const [stray = 0, successor = 0] = team.noted().map(Number)
  expect(processStart(stray)).toBeDefined()
  await team.worker({ dataDir })
  await until(() => processStart(stray) === undefined)
  expect(processStart(successor)).toBeDefined()
  team.fix()
  expect(at(await plan.wait())).toBe('execute/complete')
})
