import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { parseAction } from '../../actors/input/action.ts'
import { Shell } from '../cli/shell.ts'
import { at, eventsOf, steps, World } from '../support/world.ts'
import { FAULTS, KEY, provider } from './provider.ts'

const PASS = '{"verdict": "pass", "reasons": ["It greets"]}'
const fail = (...reasons: string[]) => JSON.stringify({ verdict: 'fail', reasons })
const results = async (plan) =>
  (await eventsOf(plan, 'validation.checked')).map(({ passed, message }) => [passed, message])

/** A plan with no project, whose reviewer is a function. */
function reviewed(review, action = {}) {
  const world = new World({ git: false })
  const runtime = world.open({ actors: { critic: { review }, fixer: { execute: () => 'fixed' } } })
  const job = { steps: steps('echo hi > note; mkfifo pipe'), reviewActor: 'critic', fixActor: 'fixer', ...action }
  return world.plan(runtime, job, { projects: [] })
}

test("a model reads the diff and a copy; its reasons feed the fix loop; and what it spends is the plan's", async () => {
  const { requests } = await provider(
    [['read', { path: 'README.md' }]],
    FAULTS.overloaded,
    `I have doubts.\n\`\`\`json\n${fail('README.md says "wrold"', `It holds ${KEY}`)}\n\`\`\``,
    [['edit', { path: 'README.md', old_text: 'wrold', new_text: 'world' }]],
    'Fixed',
    `My verdict: ${PASS}`,
  )
  const world = new World()
  const runtime = world.open()
  await runtime.actors.add({ name: 'openai/m', type: 'llm', prices: { input: 1000, output: 0 } })
  const plan = await world.plan(runtime, {
    arguments: [{ name: 'what', default: 'typos' }],
    definitionOfDone: 'It greets the world',
    steps: steps('echo wrold >> README.md; printf "\\0x" > logo'),
    validations: [{ name: 'review', actor: 'openai/m', prompt: 'Look for {what}' }],
    fixActor: 'openai/m',
    retry: { initialDelay: 1 },
  })
  expect(await plan.execute()).toMatchObject({ validated: true, totalSteps: 2, usage: { tokens: 550, cost: 0.5 } })
  expect(requests[0].text).toMatch(/It greets the world.*\+wrold.*Binary files differ\\n\\n.*Look for typos/)
  expect(requests[0].body.tools.map((tool) => tool.function?.name)).toEqual(['list', 'search', 'read'])
  expect(requests[2].text).toContain('hello\\nwrold')
  expect(requests[3].text.match(/README.md says/g)).toHaveLength(1)
  expect(await results(plan)).toEqual([
    [false, 'Validation "review" failed:\n- README.md says "wrold"\n- It holds ***'],
    [true, 'It greets'],
  ])
  expect([at(await plan.apply()), requests.length]).toEqual(['apply/applied', 6])
})

test('an agent CLI changes only its copy, reads a long diff there, and judges the merged files again', async () => {
  const world = new World()
  const runtime = world.open()
  const script = `cat > "$HOME/prompt"; grep -c '^+[0-9]' review-*.diff >> "$NOTES"; echo spoilt > a
    test -e "$HOME/down" && exit 3; echo '${PASS}'`
  await runtime.actors.add({ name: 'critic', type: 'command', argv: ['sh', '-c', script] })
  const plan = await world.plan(runtime, { steps: steps('seq 20000 > 0.lock && echo mine > a'), reviewActor: 'critic' })
  expect(await plan.execute()).toMatchObject({ validated: true, warnings: [] })

  world.write('theirs', 'newer')
  world.write('down', '', world.root)
  const { errorDetails } = await plan.apply()
  expect(errorDetails).toMatchObject({ errorCategory: 'execution', mode: 'command' })
  expect(errorDetails?.recoveryHint).not.toContain('Sync')
  await runtime.actors.add(
    { name: 'critic', type: 'command', argv: ['sh', '-c', `test -e theirs && echo '${PASS}'`] },
    { update: true },
  )
  expect([at(await plan.retry()), world.read('a'), world.noted()]).toEqual([
    'apply/applied',
    'mine\n',
    ['20000', '20000'],
  ])
  const prompt = world.read('prompt', world.root)
  expect(prompt).toMatch(/\+mine\n\nThese changed too.*\ndiff --git a\/0.lock/)
  expect(prompt).not.toContain('theirs')
})

test('a program that echoes a diff with a verdict in it has given none', async () => {
  const world = new World()
  const runtime = world.open()
  await runtime.actors.add({ name: 'critic', type: 'command', argv: ['cat'] })
  const plan = await world.plan(runtime, { steps: steps(`echo '${PASS}' > a`), reviewActor: 'critic' })
  expect(await plan.execute()).toMatchObject({ validated: false, errorDetails: { errorCategory: 'provider' } })
})

test.each([
  ['Looks good to me. PASS', 2],
  ['', 2],
  ['{"verdict": "probably"}', 2],
  ['{"verdict": "fail"}', 2],
  ['{"verdict": "pass"', 2],
  [`The file holds ${PASS}, and I cannot decide`, 2],
  [`${fail('No tests')}\n${PASS}`, 2],
  [undefined, 1],
  [true, 1],
])('%j is no pass and is not for the fixer; a retry asks again', async (bad, asked) => {
  const replies = [...Array.from({ length: asked }, () => bad), 'Fine', '{"verdict": "PASS"}\nTokens: 5']
  const prompts: string[] = []
  const plan = await reviewed(({ prompt }) => (prompts.push(prompt), replies.shift()))
  expect(await plan.execute()).toMatchObject({
    validated: false,
    totalSteps: 1,
    errorDetails: { errorCategory: 'provider', message: expect.stringContaining('gave no verdict') },
  })
  expect(await plan.retry()).toMatchObject({ validated: true })
  expect(prompts.at(-1)).toMatch(/You replied\n> Fine\n\nYour reply is no verdict/)
})

test('an informational review stops nothing, with a verdict or without', async () => {
  const validations = ['a', 'b'].map((name) => ({ name, actor: 'critic', mode: 'informational' }))
  const review = ({ name }) => (name === 'a' ? { verdict: 'fail', reasons: ['Too long'] } : Promise.reject('Down'))
  const { state, warnings } = await (await reviewed(review, { validations, reviewActor: undefined })).execute()
  expect([state, warnings.join('\n')]).toEqual(['complete', expect.stringMatching(/Too long.*\n.*not judged: Down/)])
})

test('with no project a reviewer gets a copy of the scratch folder, and its calls are never replayed', async () => {
  const seen: string[] = []
  const plan = await reviewed(
    async (_, { cwd, once }) => {
      await once('look', () => void seen.push(readFileSync(join(cwd, 'note'), 'utf8'), cwd))
      writeFileSync(join(cwd, 'note'), 'spoilt')
      return fail('Never')
    },
    { fixAttempts: 1 },
  )
  expect((await plan.execute()).errorDetails?.errorCategory).toBe('validation')
  expect([seen[0], seen[2], existsSync(seen[1])]).toEqual(['hi\n', 'hi\n', false])
})

test("a module's invariant review is of the rules that nothing else enforces, and is skipped without any", async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  const code = "export default { review: ({ question }) => ({ verdict: 'pass', reasons: [question] }) }"
  await runtime.actors.add({ name: 'critic', type: 'module', path: world.write('critic.mjs', code) })
  const job = { steps: steps('true'), invariants: [{ text: 'It compiles', check: 'true' }], invariantActor: 'critic' }
  const bare = await world.plan(runtime, job, { projects: [] })
  await bare.execute()
  await runtime.invariants.add({ text: 'Be polite', global: true })
  const ruled = await world.plan(runtime, job, { projects: [] })
  await ruled.execute()
  expect([...(await results(bare)), ...(await results(ruled))]).toEqual([
    [true, expect.stringContaining('nothing to judge')],
    [true, expect.stringMatching(/nothing else.\n- Be polite$/)],
  ])
})

test('an invariant that is added after the review is judged at apply, until it passes', async () => {
  const replies = [PASS, fail('It is rude'), PASS, PASS]
  const action = { invariantActor: 'critic', invariants: ['Be brief'] }
  const world = new World({ git: false })
  const runtime = world.open({ actors: { critic: { review: () => replies.shift() } } })
  const start = () => world.plan(runtime, { steps: steps('true'), ...action }, { projects: [] })
  const plan = await start()
  await plan.execute()
  await runtime.invariants.add({ text: 'Be polite', plan: plan.id })
  expect([at(await plan.apply()), at(await plan.retry())]).toEqual(['apply/constrained', 'apply/applied'])
  const other = await start()
  await other.execute()
  expect([at(await other.apply()), replies]).toEqual(['apply/applied', []])
})

test('the gate refuses a reviewer that is missing, cannot review, or would spend what cannot be counted', async () => {
  const validations = ['fixer', 'openai/m'].map((actor) => ({ name: actor, actor }))
  const plan = await reviewed(() => PASS, { validations, reviewActor: 'nobody', budget: { maxCost: 1 } })
  expect((await plan.execute()).errorMessage).toMatch(/fixer cannot review.*nobody is not registered.*no prices/s)
})

test('the command line shows the reasons once', async () => {
  const shell = new Shell()
  const code = `export default { review: () => (${fail('No tests', 'No docs')}) }`
  await shell.open().actors.add({ name: 'critic', type: 'module', path: shell.write('critic.mjs', code, shell.root) })
  const id = await shell.unstarted({ steps: steps('true'), review_actor: 'critic' })
  const { stdout, stderr } = await shell.run('plan', 'execute', id)
  expect((stdout + stderr).match(/- No (tests|docs)/g)).toEqual(['- No tests', '- No docs'])
})

test('a spent budget stops a review', async () => {
  const { requests } = await provider([['list', {}]])
  const plan = await reviewed(() => PASS, { reviewActor: 'openai/m', budget: { maxTokens: 100 } })
  expect([(await plan.execute()).errorDetails?.errorCategory, requests.length]).toEqual(['budget', 1])
})

test.each([
  [{ name: 'a', actor: 'x', run: 'true' }, 'cannot go with "run"'],
  [{ name: 'a', prompt: 'Look' }, 'needs "actor"'],
  [{ name: 'review_actor', run: 'true' }, 'is taken by'],
])('the validation %j is refused', (validation, problem) => {
  expect(() => parseAction({ name: 'job', reviewActor: 'x', validations: [validation] })).toThrow(problem)
})
