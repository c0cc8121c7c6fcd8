import { expect, test } from 'vitest'
import { listProcesses } from '../../store/processes.ts'
import { Shell, start } from '../cli/shell.ts'
import { until, World } from '../support/world.ts'
import { addOrigin, commitsOf, hook, named } from './support.ts'

const job = { steps: named({ write: 'echo 1 > a' }) }

test('a push is never forced, and is made again only when asked', async () => {
  const shell = new Shell()
  const origin = addOrigin(shell)
  shell.git('config', 'remote.origin.push', '+refs/heads/*:refs/heads/*')
  origin('update-ref', 'refs/heads/main', origin('commit-tree', '-p', 'main', '-m', 'Theirs', 'main^{tree}'))
  const { data } = await shell.json(1, ...shell.job(job, '--apply', '--push', '--key', 'k'))
  expect(data).toMatchObject({
    state: 'applied',
    applied: { push: { state: 'failed', error: expect.stringContaining('origin has commits on main') } },
    next_commands: [expect.stringMatching(/plan apply \w+ --push/)],
  })

  shell.git('pull', '-q', '--rebase', 'origin', 'main')
  shell.write('private', '')
  shell.commit('Not for them')
  await shell.json(0, 'plan', 'apply', data.plan_id, '--yes')
  await shell.json(0, ...shell.job(job, '--apply', '--key', 'k'))
  expect(commitsOf(origin, 'main')).toEqual(['work: README.md', 'Theirs:'])
  const again = await shell.run(...shell.job(job, '--apply', '--push', '--key', 'k'))
  expect([again.code, again.stdout]).toEqual([0, expect.stringContaining('and pushed to origin')])
  expect(commitsOf(origin, 'main')).toEqual(['work: README.md', 'Theirs:', 'A job: a'])
})

test('after a crash, only a command that carries the plan on makes its push', async () => {
  const world = new World()
  const origin = addOrigin(world)
  let hasMoved = false
  const fault = (point: string) => {
    hasMoved ||= point === 'apply.moved-branch'
    if (hasMoved && point === 'commit.before') throw new Error('The owner died')
  }
  const doomed = world.open({}, { fault })
  const first = await world.plan(doomed, job)
  await first.execute()
  await expect(first.apply({ push: true })).rejects.toThrow('The owner died')
  await doomed.close()

  const plan = await world.open().plans.get(first.id)
  expect((await plan.updateErrorDetails({})).applied?.push?.error).toContain('cut short')
  expect(commitsOf(origin, 'main')).toHaveLength(1)
  expect((await plan.resume()).applied?.push).toEqual({ state: 'done', remote: 'origin', error: null })
  expect(commitsOf(origin, 'main')).toEqual(['work: README.md', 'A job: a'])
  await expect(plan.resume()).rejects.toMatchObject({ code: 'ILLEGAL_STATE' })
})

test('Ctrl-C ends a push, with its hook', async () => {
  const shell = new Shell()
  const origin = addOrigin(shell)
  hook(shell, 'pre-push', 'echo $$ > "$NOTES"; exec sleep 60')
  const command = start(shell.job(job, '--apply', '--push'))
  const pid = Number(await until(() => shell.noted()[0]))
  command.send('SIGINT')
  const { code, stdout } = await command.done
  expect([code, stdout]).toEqual([130, expect.stringContaining('not pushed yet')])
  expect(listProcesses().filter((row) => row.pid === pid)).toEqual([])
  expect(commitsOf(origin, 'main')).toHaveLength(1)
})
