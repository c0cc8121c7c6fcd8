import { expect, test } from 'vitest'
import { Shell } from '../cli/shell.ts'
import { at, World } from '../support/world.ts'
import { addOrigin, commitsOf, hook, named } from './support.ts'

const STEPS = named({ first: 'echo 1 > a; echo x > debug', idle: 'true', second: 'echo 2 > b; echo 11 > a' })

test('a commit for each step holds only that step, is judged by the hooks, and is retried whole', async () => {
  const world = new World()
  world.write('mine', 'never committed')
  world.git('config', 'core.hooksPath', '../hooks')
  const staged = 'echo $(git branch --show-current) $(git diff --cached --name-only) / $(cat a) $(git diff) >> "$NOTES"'
  hook(world, 'pre-commit', staged, '../hooks')
  hook(world, 'commit-msg', 'echo "Change-Id: I1" >> "$1"', '../hooks')
  const fault = (point: string) => {
    if (point === 'apply.wrote-file' && world.noted().length === 3) throw new Error('The disk is full')
  }
  const plan = await world.plan(world.open({}, { fault }), { steps: STEPS })
  world.write('c', 'by hand', (await plan.execute()).sandboxPath)
  world.write('later', 'committed since')
  world.git('add', 'later')
  world.git('commit', '-nqm', 'Later')

  const failed = await plan.apply({ commitPerStep: true, verify: true, except: ['debug'], message: 'Do it' })
  expect(world.noted()).toEqual(['main a / 1', 'main a b / 11', 'main c / 11'])
  expect([at(failed), world.git('status', '-s')]).toEqual(['apply/errored', '?? mine'])
  const { applied } = await plan.retry()
  expect(applied).toMatchObject({ commit: world.git('rev-parse', 'HEAD'), commits: 3, filesChanged: 3 })
  expect(commitsOf((...args) => world.git(...args), 'HEAD~4..')).toEqual([
    'Later: later',
    'first: a',
    'second: a b',
    'Edited by hand: c',
  ])
  expect(world.git('log', '-1', '--format=%b', 'HEAD~2')).toBe(`Do it\n\nPlan-Id: ${plan.id}\nChange-Id: I1`)
  expect([world.git('status', '-s'), world.git('fsck', '--no-dangling')]).toEqual(['?? mine', ''])
})

test('a hook that fails or changes files refuses the apply, and none runs unasked', async () => {
  const shell = new Shell()
  const id = await shell.ran(0, { steps: named({ write: 'echo 1 > a' }) })
  const refusal = async (...command: string[]) => (await shell.json(4, 'plan', ...command, id, '--yes')).data
  hook(shell, 'pre-commit', 'echo formatted > a; git add a')
  const { error_message, sandbox_path } = await refusal('apply', '--verify')
  expect([error_message, shell.read('a', sandbox_path)]).toEqual([expect.stringContaining('hook changed a'), '1\n'])
  hook(shell, 'pre-commit', 'git rm -q --cached a')
  expect((await refusal('retry')).error_message).toContain('hook changed a')
  hook(shell, 'pre-commit', 'true')
  hook(shell, 'commit-msg', 'grep ^feat "$1" || { echo Begin with feat; exit 1; }')
  expect((await refusal('retry')).error_details).toMatchObject({
    message: 'The commit-msg hook exited with code 1',
    traceback: expect.stringContaining('Begin with feat'),
  })
  const [advice] = (await refusal('apply', '--verify', '--commit-per-step')).next_commands
  expect(advice).toBe(`planchart plan apply ${id} --verify`)
  expect((await shell.run('plan', 'apply', id, '--no-commit', '--verify')).code).toBe(2)
  await shell.json(0, 'plan', 'apply', id, '--yes')
  expect(shell.git('log', '--format=%s')).toBe('A job\nwork')
})

test('what needs a commit is refused where the files would be left uncommitted', async () => {
  const world = new World()
  world.write('README.md', 'hello\nmine\n')
  const plan = await world.plan(world.open(), { steps: named({ more: 'echo plan >> README.md' }) })
  await plan.execute()
  await expect(plan.apply({ push: true })).rejects.toThrow('no remote to push main to')
  expect((await plan.apply({ verify: true })).errorMessage).toContain(
    'would take along your uncommitted work in: README',
  )
  world.commit()
  const { state, warnings } = await plan.retry()
  expect([state, warnings.at(-1)]).toEqual(['applied', expect.stringContaining('no pre-commit or commit-msg hook')])
})

test('a plan on another base sees only that, and its branch starts there', async () => {
  const shell = new Shell()
  shell.git('tag', '-am', 'One', 'v1')
  shell.write('newer', '')
  shell.commit()
  shell.write('unsaved', '')
  const job = { steps: named({ list: 'ls > "$NOTES"; echo fix > fix' }) }
  expect((await shell.json(2, ...shell.job(job, '--base', 'v2'))).messages[0].text).toContain('"v2" is no branch')
  await shell.ran(0, job, '--base', 'v1', '--apply', '--branch', 'hotfix')
  expect([shell.noted(), shell.git('rev-parse', 'hotfix^')]).toEqual([['README.md'], shell.git('rev-parse', 'v1^{}')])

  const { messages } = await shell.json(0, ...shell.job(job, '--base', 'v1', '--apply'))
  expect(messages).toMatchObject([{ text: 'The plan began on v1, and is applied to branch main.' }])
  expect([shell.git('ls-files'), shell.git('status', '-s')]).toEqual(['README.md\nfix\nnewer', '?? unsaved'])
})

test('a draft is finished with one commit, and pushed', async () => {
  const world = new World()
  const origin = addOrigin(world)
  const plan = await world.plan(world.open(), { steps: STEPS })
  await plan.execute()
  await plan.branch('draft', { message: 'Draft' })
  const refused = await plan.apply({ branch: 'draft', commitPerStep: true, except: ['debug'] })
  expect(refused.nextCommands[0]).toMatch(/--branch plan-\w+ --except=debug --commit-per-step /)
  await plan.apply({ branch: 'draft', except: ['debug'], push: true })
  expect(commitsOf(origin, 'main..draft')).toEqual(['Draft: a b debug', 'A job: debug'])
})

test('a remote takes a part, step by step, and refuses what needs a checkout', async () => {
  const shell = new Shell()
  const origin = addOrigin(shell)
  await shell.json(0, 'project', 'create', 'far', '--remote', origin.path)
  const job = [{ steps: STEPS }, '--project', 'far'] as const
  await shell.json(2, ...shell.job(...job, '--base', 'main'))
  await shell.json(2, ...shell.job(...job, '--apply', '--verify'))
  const id = await shell.ran(0, ...job)
  await shell.json(0, 'plan', 'apply', id, '--yes', '--except', 'debug', '--commit-per-step', '--push')
  expect(commitsOf(origin, 'main')).toEqual(['work: README.md', 'first: a', 'second: a b'])
})
