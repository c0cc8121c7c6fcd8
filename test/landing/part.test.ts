import { rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Shell } from '../cli/shell.ts'
import { at, World } from '../support/world.ts'
import { named } from './support.ts'

test('a part is validated by itself, and what it leaves out is named and can still be applied', async () => {
  const shell = new Shell()
  const validations = [{ name: 'imports', run: 'echo $(ls) >> "$NOTES"; test ! -e app || test -e lib' }]
  const id = await shell.ran(0, { steps: named({ write: 'echo 1 > app; echo 2 > lib; echo 3 > debug' }), validations })
  const apply = async (code: number, ...flags: string[]) => shell.json(code, 'plan', 'apply', id, '--yes', ...flags)

  expect((await apply(2, '--except', 'debg')).messages[0].text).toContain("--except debg names none of the plan's")
  expect((await apply(2, '--only', 'app', '--except', 'a*')).messages[0].text).toContain('leave nothing to apply')
  const refused = (await apply(4, '--only', 'app', '-m', 'Ship it')).data
  expect([at(refused), refused.next_commands[0], shell.read('app')]).toEqual([
    'apply/constrained',
    expect.stringMatching(/plan apply \w+ --message='Ship it'$/),
    null,
  ])

  const asked = await shell.answer('d\ny\n', 'plan', 'apply', id, '--except', 'debug')
  expect(asked.stderr).toMatch(/It leaves out: debug[^]*\[y\/N\] diff --git a\/app[^]*b\/lib[^]*\[y\/N\] /)
  expect(asked.stderr).not.toContain('b/debug')
  expect(asked.stderr).toContain('Left out: debug. The plan keeps them.')
  expect([asked.code, asked.stdout]).toEqual([0, expect.stringContaining('1 file left out')])
  expect(shell.noted()).toEqual(['README.md app debug lib', 'README.md app', 'README.md app lib'])
  expect([shell.git('ls-files'), shell.git('status', '-s')]).toEqual(['README.md\napp\nlib', ''])

  await apply(0, '--except', 'debug')
  expect((await apply(4)).messages[0].text).toMatch(/applied in part.*plan fork/)
  expect((await shell.json(4, 'gc', '--plan', id)).messages[0].text).toContain('never applied')
  const fork = await shell.open().plans.get((await shell.json(0, 'plan', 'fork', id)).data.plan_id)
  expect((await fork.execute({ through: 'apply' })).applied).toMatchObject({ filesChanged: 1 })
  expect(shell.read('debug')).toBe('3\n')
})

test('in a plain folder, a part keeps a rename whole and a new folder private, and cannot cut a swap in two', async () => {
  const world = new World({ git: false })
  for (const name of ['thing', 'key']) world.write(name, `${name}\n`)
  const script = `mv README.md READ.md; rm thing; mkdir thing empty; echo 1 > thing/part; chmod 600 key
    mkdir -m 700 private; echo 2 > private/a; echo 3 > private/b`
  const plan = await world.plan(world.open(), { steps: named({ script }) })
  await plan.execute()
  await expect(plan.apply({ only: ['thing/part'] })).rejects.toThrow('thing cannot be left out')
  await expect(plan.apply({ commitPerStep: true })).rejects.toThrow('no commit for --commit-per-step')

  const { warnings } = await plan.apply({ only: ['READ.md', 'private/a', 'key'] })
  expect(warnings).toEqual([expect.stringContaining('Left out: empty/, private/b, thing, thing/part.')])
  const mode = (path: string) => statSync(join(world.project, path)).mode & 0o777
  expect([mode('private'), mode('key'), world.read('empty')]).toEqual([0o700, 0o600, null])
  expect(['README.md', 'READ.md', 'thing', 'private/b'].map((path) => world.read(path))).toEqual([
    null,
    'hello\n',
    'thing\n',
    null,
  ])
})

test('a conflict in what is left out is no obstacle, and the paths last through a retry but not a rollback', async () => {
  const world = new World()
  const validations = [{ name: 'mood', run: 'test ! -e "$NOTES"' }]
  const plan = await world.plan(world.open(), { steps: named({ write: 'echo 1 > a; echo 2 > b' }), validations })
  await plan.execute()
  world.write('notes', '', world.root)
  expect(at(await plan.apply({ only: ['a'] }))).toBe('apply/constrained')
  world.write('b', 'theirs')
  world.commit()
  expect((await plan.retry()).errorDetails?.errorCategory).toBe('validation')

  await plan.rollback('base')
  rmSync(world.notes)
  expect((await plan.execute({ through: 'apply' })).errorMessage).toBe('The project and the plan both changed: b')
  expect((await plan.sync()).conflicts).toEqual(['b'])
  expect((await plan.apply({ except: ['b'] })).applied).toMatchObject({ filesChanged: 1, filesLeftOut: 1 })
  expect([world.read('a'), world.read('b')]).toEqual(['1\n', 'theirs'])
})
