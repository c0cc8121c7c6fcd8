import { execFileSync } from 'node:child_process'
import { readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Files, MAX_RESULT_LENGTH } from '../../actors/agents/models/files.ts'
import { World } from '../support/world.ts'

function setUp() {
  const world = new World({ git: false })
  return { world, files: new Files(world.project) }
}

test.each([
  '../project-two/secret',
  'ROOT/project-two/secret',
  'docs/../../project-two/secret',
  'to-file',
  'to-folder/secret',
  'to-folder/new/deep',
  'to-nowhere',
  'to-nowhere/below',
  '.git/config',
  '.GIT/config',
  '.g\u200cit/config',
  'vendor/.git',
  'to-git/config',
])('no tool reaches %s', async (spelled) => {
  const { world, files } = setUp()
  const outside = join(world.root, 'project-two')
  world.write('secret', 'private', outside)
  world.write('.git/config', 'private')
  const links = { file: `${outside}/secret`, folder: outside, nowhere: `${outside}/new`, git: '.git' }
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(world.project, `to-${name}`))

  const path = spelled.replace('ROOT', world.root)
  const uses = [
    () => files.read(path, 1),
    () => files.write(path, 'x'),
    () => files.edit(path, 'private', 'x'),
    () => files.list(path),
    () => files.search('private', path),
  ]
  for (const use of uses) await expect(use()).rejects.toThrow(/outside the project|off limits|leads nowhere/)
  expect([readdirSync(outside), world.read('secret', outside), world.read('.git/config')]).toEqual([
    ['secret'],
    'private',
    'private',
  ])
  expect(await files.search('private', '.')).toBe('[Nothing]')
})

test('links and absolute paths that stay inside work, as do names that only look bad', async () => {
  const { world, files } = setUp()
  symlinkSync('README.md', join(world.project, 'link'))
  await files.edit('link', 'hello', 'bye')
  await files.write('..notes/.github', 'fine')
  expect([await files.read(join(world.project, 'README.md'), 1), world.read('..notes/.github')]).toEqual([
    'bye\n',
    'fine',
  ])
})

test('ignored files are passed over, unless they are asked for', async () => {
  const { world, files } = setUp()
  for (const name of ['out/a.js', 'src/a.log', 'src/a.ts', 'src/b.tmp', 'src-two/b.tmp', '...'])
    world.write(name, 'found')
  world.write('.gitignore', 'out/\n*.log\n')
  world.write('src/.gitignore', '*.tmp\n')
  expect(await files.search('found', '.')).toBe('...:1: found\nsrc/a.ts:1: found\nsrc-two/b.tmp:1: found')
  expect([await files.list('src'), await files.list('out')]).toEqual(['src/.gitignore\nsrc/a.ts', 'out/a.js'])
  await expect(files.list('absent')).rejects.toThrow('ENOENT')
})

test('what a tool gives back is bounded, and a long file can be read on', async () => {
  const { world, files } = setUp()
  world.write('long', Array.from({ length: 20_000 }, (_, index) => `line ${index + 1}`).join('\n'))
  world.write('wide', 'x'.repeat(100_000))
  const first = await files.read('long', 1)
  const next = Number(/from_line (\d+)/.exec(first)?.[1])
  expect([
    first.includes(`line ${next - 1}\n[`),
    (await files.read('long', next)).startsWith(`line ${next}\n`),
  ]).toEqual([true, true])
  for (const result of [first, await files.read('wide', 1), await files.search('.', '.')]) {
    expect(result.length).toBeLessThan(MAX_RESULT_LENGTH + 100)
  }
})

test('what is not a text file of a sane size is refused', async () => {
  const { world, files } = setUp()
  world.write('latin', Buffer.from('caf\xe9', 'latin1'))
  world.write('huge', Buffer.alloc(9 * 1024 * 1024, 'x'))
  execFileSync('mkfifo', [join(world.project, 'pipe')])
  await expect(files.edit('latin', 'caf', 'tea')).rejects.toThrow('not UTF-8')
  await expect(files.read('huge', 1)).rejects.toThrow('larger than')
  await expect(files.read('pipe', 1)).rejects.toThrow('not a regular file')
  await expect(files.write('pipe', '')).rejects.toThrow('not a regular file')
})

test('a pattern that would never finish is stopped', async () => {
  const { world, files } = setUp()
  world.write('slow', `${'a'.repeat(60)}!`)
  await expect(files.search('^(a+)+$', 'slow')).rejects.toThrow('timed out')
})

test("an edit must match once, and keeps the file's line endings and mark", async () => {
  const { world, files } = setUp()
  world.write('dos', '\ufeffa\r\nb\r\na\r\n')
  await expect(files.edit('dos', 'a', 'c')).rejects.toThrow('is there 2 times')
  await expect(files.edit('dos', 'z', 'c')).rejects.toThrow('is there 0 times')
  await files.edit('dos', 'a\nb', 'c\nd')
  expect(world.read('dos')).toBe('\ufeffc\r\nd\r\na\r\n')
})

test('delete and rename take a link for itself, and lose nothing that was not named', async () => {
  const { world, files } = setUp()
  const secret = world.write('outside/secret', 'private', world.root)
  for (const name of ['old/deep/a', 'vendor/lib/.git/config', 'b']) world.write(name, name)
  symlinkSync(join(world.root, 'outside'), join(world.project, 'link'))
  symlinkSync('nowhere', join(world.project, 'broken'))

  const refusals = [
    [() => files.delete('.'), "project's own folder"],
    [() => files.delete('old/..'), "project's own folder"],
    [() => files.delete('..'), 'outside the project'],
    [() => files.delete('link/secret'), 'outside the project'],
    [() => files.delete('vendor'), 'holds a .git'],
    [() => files.delete('vendor/lib/.git'), 'off limits'],
    [() => files.delete('absent'), 'does not exist'],
    [() => files.rename('b', 'README.md'), 'exists already'],
    [() => files.rename('b', 'broken'), 'exists already'],
    [() => files.rename('b', 'link/b'), 'outside the project'],
    [() => files.rename('b', '.Git'), 'off limits'],
    [() => files.rename(secret, 'mine'), 'outside the project'],
    [() => files.rename('old', 'old/in/side'), 'is inside'],
  ] as const
  for (const [use, problem] of refusals) await expect(use()).rejects.toThrow(problem)

  await files.rename('old/deep', 'new/place')
  await files.rename('b', 'B')
  for (const path of ['link', 'broken', 'old', 'README.md']) await files.delete(path)
  expect([await files.list('.'), world.read('outside/secret', world.root)]).toEqual(['B\nnew/place/a', 'private'])
})
