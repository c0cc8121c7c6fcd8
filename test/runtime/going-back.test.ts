import { chmodSync, rmSync } from 'node:fs'
import { expect, test } from 'vitest'
import { at, steps, World } from '../support/world.ts'

test.each(['rollback', 'replan', 'cancel', 'reload'])(
  '%s works when a clean filter fails, and keeps the files',
  async (move) => {
    const world = new World()
    world.git('config', 'filter.picky.clean', 'grep -v poison')
    world.git('config', 'filter.picky.smudge', 'cat')
    world.git('config', 'filter.picky.required', 'true')
    world.write('.gitattributes', '*.nb filter=picky\n')
    world.commit()
    const runtime = world.open()
    const plan = await world.plan(runtime, { steps: steps('echo poison > a.nb') })
    const failed = await plan.execute()
    await runtime.actions.create({ name: 'job', steps: steps('echo fine > a.nb') }, { update: true })
    const outcome = await {
      rollback: () => plan.rollback('base'),
      replan: () => plan.replan(),
      cancel: () => plan.cancel(),
      reload: () => plan.retry({ reload: true }),
    }[move]()
    expect([failed.state, outcome.errorMessage]).toEqual(['errored', null])
    const [, aside = failed.sandboxPath] =
      /moved to (\S+):/.exec([...failed.warnings, ...outcome.warnings].join('\n')) ?? []
    expect(world.read('a.nb', aside)).toBe('poison\n')
  },
)

test.each([
  ['apply.locked', 'README.md', 'mine\n'],
  ['apply.backed-up', 'README.md', 'mine\n'],
  ['apply.drafted-file', 'README.md', 'mine\n'],
  ['apply.drafted-file', 'README.md', null],
  ['apply.drafted-file', 'new', 'mine\n'],
  ['apply.drafted-file', 'old', 'mine\n'],
])('what is saved at %s to %s is kept: %j', async (point, file, content) => {
  const world = new World()
  world.write('old', 'old\n')
  world.commit()
  let saves = 1
  const fault = (reached: string) => {
    if (reached !== point || saves-- <= 0) return
    if (content === null) rmSync(`${world.project}/${file}`)
    else world.write(file, content)
  }
  const script = { 'README.md': 'echo plan > README.md', new: 'echo plan > new', old: 'rm old' }[file]
  const plan = await world.plan(world.open({}, { fault }), { steps: steps(String(script)) })
  expect((await plan.execute({ through: 'apply' })).state).not.toBe('applied')
  expect([world.read(file), world.git('status', '--porcelain').slice(3)]).toEqual([content, file])
})

test("apply finishes the plan's own draft branch, unless someone has moved it", async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo 1 > a') })
  const { sandboxPath } = await plan.execute()
  const draft = await plan.branch('review')
  await plan.branch('moved')
  world.git('branch', '-f', 'moved', 'main')
  await expect(plan.apply({ branch: 'moved' })).rejects.toMatchObject({ code: 'ALREADY_EXISTS' })
  world.write('a', '2\n', sandboxPath)
  expect(at(await plan.apply({ branch: 'review' }))).toBe('apply/applied')
  expect([world.git('show', 'review:a'), world.git('rev-parse', 'review^')]).toEqual(['2', draft.commit])
})

test("a step that checks out one of the project's branches does not take the uncommitted work with it", async () => {
  const world = new World()
  world.write('README.md', 'mine\n')
  world.write('notes.txt', 'mine\n')
  const runtime = world.open()
  const plan = await world.plan(runtime, { steps: steps('git checkout -q -b upgrade main && touch a') })
  expect((await plan.execute({ through: 'apply' })).errorMessage).toMatch(/uncommitted work in README.md, notes.txt$/)
  await runtime.actions.create({ name: 'job', steps: steps('git checkout -q -b upgrade && touch a') }, { update: true })
  expect(at(await plan.retry({ reload: true, through: 'apply' }))).toBe('apply/applied')
  expect(['README.md', 'notes.txt', 'a'].map((file) => world.read(file))).toEqual(['mine\n', 'mine\n', ''])
})

test('apply says when it deletes a file that git never had, or opens up a private one', async () => {
  const world = new World()
  world.write('notes.txt', 'mine\n')
  chmodSync(`${world.project}/README.md`, 0o600)
  const plan = await world.plan(world.open(), { steps: steps('rm notes.txt && chmod 644 README.md') })
  expect((await plan.execute({ through: 'apply' })).warnings.slice(0, 2)).toEqual([
    expect.stringContaining('discards your uncommitted work in notes.txt. To get one back: planchart plan diff'),
    'The plan lets other users read what was private: README.md.',
  ])
})
