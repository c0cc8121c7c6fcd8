import { chmodSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Shell } from '../cli/shell.ts'
import { steps } from '../support/world.ts'

const lines = (count: number) => Array.from({ length: count }, (_, index) => `line ${index}\n`).join('')

test('a diff counts lines, and shows renames, binary files, permission bits and empty folders as what they are', async () => {
  const shell = new Shell()
  shell.write('.gitconfig', '[user]\nname = T\nemail = t@example.com\n[core]\nbigFileThreshold = 1k\n', shell.root)
  for (const name of ['src/old.js', 'run.sh', 'secret', 'src/[id].js', 'emptied/last']) shell.write(name, `${name}\n`)
  shell.write('src/old.js', lines(20))
  shell.write('.gitattributes', '*.lock -diff\n')
  shell.commit()
  mkdirSync(join(shell.project, 'was-empty'))
  chmodSync(join(shell.project, 'secret'), 0o644)
  const script = `seq 60000 > big.lock; mv src/old.js src/né.js; echo more >> src/né.js; echo 2 > 'src/[id].js'
    chmod +x run.sh; chmod 600 secret; mkdir cache; rmdir was-empty; rm emptied/last; printf '\\0' > logo.png`
  const id = await shell.ran(0, { steps: steps(script) })

  const { files, patch } = (await shell.json(0, 'plan', 'diff', id)).data
  const columns = ['path', 'status', 'additions', 'deletions', 'binary', 'old_mode', 'new_mode', 'renamed_from']
  expect(files.map((file) => columns.map((key) => file[key]))).toEqual([
    ['big.lock', 'added', 60000, 0, false, null, '100644', null],
    ['cache/', 'added', 0, 0, false, null, '040755', null],
    ['emptied/last', 'deleted', 0, 1, false, '100644', null, null],
    ['logo.png', 'added', 0, 0, true, null, '100644', null],
    ['run.sh', 'modified', 0, 0, false, '100644', '100755', null],
    ['secret', 'modified', 0, 0, false, '100644', '100600', null],
    ['src/[id].js', 'modified', 1, 1, false, '100644', '100644', null],
    ['src/né.js', 'added', 1, 0, false, null, '100644', 'src/old.js'],
    ['src/old.js', 'deleted', 0, 0, false, '100644', null, null],
    ['was-empty/', 'deleted', 0, 0, false, '040755', null, null],
  ])
  expect(patch).not.toContain('rename from')

  expect(await shell.text('plan', 'diff', id, '--stat', '--', 'src/old.js', '*.png', 'secret')).toBe(
    'binary      logo.png (added)\n+0      -0  secret (mode 644 → 600)\n+1      -0  src/old.js → src/né.js\n' +
      '3 files, 1 line added, 0 deleted\n',
  )
  const piped = await shell.run('plan', 'diff', id, 'cache', 'src/[id].js')
  expect([piped.stdout.match(/^diff .*/gm), piped.stderr]).toEqual([
    ['diff --git a/src/[id].js b/src/[id].js'],
    expect.stringContaining('A patch cannot hold these changes: cache/ (added)'),
  ])
  const { stdout } = await shell.answer('', 'plan', 'diff', id, 'src/né.js', 'secret')
  expect(stdout).toMatch(/rename from src\/old.js[^]*\+more\nFolders and permission bits:\n +secret \(mode 644 → 600\)/)

  const plan = await shell.open().plans.get(id)
  const paths = async (options) => (await plan.diff({ ...options, patch: false })).files.map(({ path }) => path)
  const [cwd, sandbox] = [join(shell.project, 'src'), String((await plan.status()).sandboxPath)]
  expect(await paths({ cwd, paths: ['[id].js', '../run.sh', 'secret', './logo.png', join(sandbox, 'cache')] })).toEqual(
    ['cache/', 'run.sh', 'secret', 'src/[id].js'],
  )
  expect(await paths({ cwd, paths: ['.'], except: ['né.js'] })).toEqual(['src/[id].js'])
  expect(await paths({ paths: ['nowhere', '../outside'] })).toEqual([])
})
