import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { WorkerProcess } from '../../scripts/soak/cluster/fleet.ts'
import { start } from '../cli/shell.ts'
import { at, checkpointOf, steps, until } from '../support/world.ts'
import { clientOf } from '../visualizer/client.ts'
import { Team } from './team.ts'

test('a plan that two worker processes take in turn is one trace', async () => {
  const team = await Team.gather()
  const plan = await team.bare({ steps: steps('true') })
  const NODE_OPTIONS = `--import ${new URL('spans-to-file.mjs', import.meta.url).href}`
  for (const move of ['execute', 'apply'] as const) {
    const env = { ...process.env, PLANCHART_STORE: team.url, NODE_OPTIONS, SPANS: team.notes }
    const worker = new WorkerProcess(join(team.root, move), env)
    onTestFinished(() => void worker.kill())
    await plan[move]({ detach: true })
    await plan.wait()
    worker.child.kill('SIGTERM')
    expect(await worker.exited).toBe(0)
  }
  expect(at(await plan.status())).toBe('apply/applied')

  const spans = team.noted().map((line) => JSON.parse(line))
  const named = (name: string) => spans.find((span) => span.name === name)
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1)
  expect(named('try step-0').pid).not.toBe(named('apply').pid)
  const turns = spans.filter(({ name }) => name === 'plan local/job')
  expect(turns.map(({ parent }) => parent)).toEqual([expect.any(String), turns[0].parent])
})

test('`ui` on a machine that ran nothing shows a diff, rolls back and applies', async () => {
  const team = await Team.gather()
  const remote = join(team.root, 'remote.git')
  team.git('clone', '-q', '--bare', '.', remote)
  await team.client.projects.create({ name: 'site', remote })
  await team.worker()
  const plan = await team.plan(team.client, { steps: steps('echo a > a', 'echo b > b') }, { projects: ['site'] })
  await plan.execute({ detach: true })
  await plan.wait()

  const ui = start(['ui', '--store', team.url, '--data-dir', join(team.root, 'laptop'), '--format', 'json'])
  onTestFinished(async () => {
    ui.send('SIGINT')
    await ui.done
  })
  await ui.prints('\n}\n')
  const { api } = clientOf(JSON.parse(ui.output.stdout).data.url)
  const path = `plans/${plan.id}`
  expect(await api(`${path}/diff`)).toMatchObject({ files: [{ path: 'a' }, { path: 'b' }] })
  expect(await api(`${path}/rollback`, { checkpointId: await checkpointOf(plan, 0) })).toMatchObject({
    changesReverted: [{ file: 'b', action: 'removed' }],
  })
  for (const [move, state] of [
    ['execute', 'execute/complete'],
    ['apply', 'apply/applied'],
  ]) {
    await api(`${path}/${move}`, {})
    await until(async () => at(await plan.status()) === state)
  }
  expect(team.git('-C', remote, 'ls-tree', '--name-only', 'main')).toBe('README.md\na\nb')
})
