import { readFileSync, rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { expect, test } from 'vitest'
import { Shell, start } from './shell.ts'

const steps = [
  { name: 'build', run: 'echo one\necho two', timeout: '90s' },
  { name: 'nap', sleep: '1ms', keep_partial: true },
]

const editWith = (editor: string, id: string) => start(['plan', 'edit', id], { env: { EDITOR: editor } }).done

test('--plan-only shows every step whole, and runs none', async () => {
  const world = new Shell()
  const shown = await world.text(...world.job({ steps }, '--plan-only', '--key', 'k'))
  expect(shown.replaceAll(/\w{26}/g, 'ID')).toMatchInlineSnapshot(`
    "✓ Plan ID has 2 steps to run
      1. build
        │ $ echo one
        │ echo two
        timeout: 90s
      2. nap
        keep_partial: true
        sleep: 1ms
      Next: planchart plan execute ID
        or: planchart plan edit ID
    "
  `)
  const { data } = await world.json(0, ...world.job({ steps }, '--plan-only', '--key', 'k'))
  expect(data).toMatchObject({ phase: 'strategize', sandbox_path: null, steps })
})

test('a mistake in the editor names its line, and what was typed is kept for --file', async () => {
  const world = new Shell()
  const id = await world.unstarted({ steps })
  expect((await editWith('false', id)).stderr).toContain('cannot take "edit" in strategize/queued')
  await world.text('plan', 'strategize', id)
  const { code, stderr } = await editWith(`sed -i -e 's/build/make/; s/90s/soon/'`, id)
  const [, file] = /--file (\S+)/.exec(stderr)
  expect([code, stderr]).toEqual([2, expect.stringContaining(`${file}, line 9: steps[0].timeout must be a number`)])
  const mended = world.write('mended.yaml', readFileSync(file, 'utf8').replace('soon', '1m'), world.root)
  rmSync(dirname(file), { recursive: true })
  expect(await world.text('plan', 'edit', id, '--file', mended)).toContain('1. make')
})

test.for([
  ['an editor that fails', 'false', 2, 'exited with code 1'],
  ['an emptied file', `sed -i '/^[- ]/d'`, 5, 'Nothing was changed'],
  ['no editor and no terminal', '', 2, 'Give the steps with --file'],
] as const)('%s changes nothing', async ([, editor, exitCode, message]) => {
  const world = new Shell()
  const id = await world.unstarted({ steps })
  await world.text('plan', 'strategize', id)
  const { code, stderr } = await editWith(editor, id)
  expect([code, stderr]).toEqual([exitCode, expect.stringContaining(message)])
  expect(stderr).not.toContain('is kept')
  expect((await world.json(0, 'plan', 'status', id)).data.total_steps).toBe(2)
})
