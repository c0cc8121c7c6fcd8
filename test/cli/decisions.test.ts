import { expect, test } from 'vitest'
import { at } from '../support/world.ts'
import { Shell } from './shell.ts'

const BUILDER = `
import { appendFileSync, writeFileSync } from 'node:fs'

export default {
  execute({ name }, ctx) {
    appendFileSync(process.env.NOTES, name + '\\n')
    const choice = ctx.guidance.at(-1) ?? 'Postgres'
    if (name === 'store') {
      ctx.decide({ question: 'Which database?', choice, alternatives: ['Files'], rationale: 'Many writers', confidence: 0.6 })
    }
    writeFileSync(ctx.cwd + '/' + name, choice)
  },
}
`

async function withBuilder() {
  const shell = new Shell()
  shell.write('builder.mjs', BUILDER, shell.root)
  const config = shell.write('builder.yaml', 'name: builder\ntype: module\npath: builder.mjs\n', shell.root)
  await shell.json(0, 'actor', 'add', '--config', config)
  return shell
}

async function built() {
  const shell = await withBuilder()
  const id = await shell.ran(0, { execution_actor: 'builder', definition_of_done: 'model\nstore\napi' })
  const { decisions } = (await shell.json(0, 'plan', 'tree', id)).data
  return { shell, id, decision: decisions.find(({ question }) => question === 'Which database?').decision_id }
}

test("a revert in mid-plan keeps the earlier steps' work, and reruns only the later ones", async () => {
  const { shell, id, decision } = await built()
  expect(await shell.text('plan', 'tree', id)).toContain(
    `${decision}  │  └─ Which database? Postgres  (implementation_choice, confidence 0.6)`,
  )
  expect(await shell.text('plan', 'explain', decision.slice(-10).toLowerCase())).toMatch(
    /Instead of +Files\nBecause +Many writers\nConfidence +0\.6\nMade .*, in step 2\n/,
  )

  const correct = ['plan', 'correct', decision, '--mode', 'revert', '--guidance', 'SQLite']
  expect(await shell.text(...correct, '--dry-run')).toContain(
    '2 steps undone: store, api\n  2 files in the sandbox:\n    removed  api\n    removed  store\n',
  )
  expect(at((await shell.json(2, ...correct)).data)).toBe('execute/complete')
  expect((await shell.answer('n\n', ...correct)).code).toBe(5)
  expect((await shell.answer('y\n', ...correct)).stdout).toContain(`Next: planchart plan execute ${id}`)

  await shell.json(0, 'plan', 'execute', id)
  await shell.json(0, 'plan', 'apply', id, '--yes')
  expect(shell.noted()).toEqual(['model', 'store', 'api', 'store', 'api'])
  expect(['model', 'store', 'api'].map((file) => shell.read(file))).toEqual(['Postgres', 'SQLite', 'SQLite'])
  expect(await shell.text('plan', 'tree', id)).not.toContain('Postgres')
  expect(await shell.text('plan', 'tree', id, '--show-superseded')).toMatch(/Postgres .*superseded/)
})

test('an append and a follow-up keep everything, and add a step each', async () => {
  const { shell, id, decision } = await built()
  const corrected = await shell.text('plan', 'correct', decision, '--mode', 'append', '--guidance', 'Index', '--yes')
  expect(corrected).toContain('Nothing is undone.')
  await shell.json(0, 'plan', 'execute', id)
  await shell.json(0, 'plan', 'prompt', id, 'More', '--run')
  expect(shell.noted()).toEqual(['model', 'store', 'api', 'correction-4', 'prompt-5'])
})

test('progress follows the steps that mend a failed validation', async () => {
  const shell = await withBuilder()
  const action = { steps: [{ name: 'work', run: 'true' }], validations: [{ name: 'tests', run: 'test -e fix-2' }] }
  const { code, stderr } = await shell.run(...shell.job({ ...action, fix_actor: 'builder' }))
  expect(code).toBe(0)
  expect(stderr).toMatch(/✓ 1\/1 work.*\n✗ validation tests\n▸ 2\/2 fix-2\n✓ 2\/2 fix-2.*\n✓ validation tests\n/)
})
