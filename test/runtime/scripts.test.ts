import { expect, test, vi } from 'vitest'
import { parseAction } from '../../actors/input/action.ts'
import { warnOfHiddenFailures } from '../../machines/model/scripts.ts'
import { at, steps, World } from '../support/world.ts'

async function run(action) {
  const world = new World()
  world.write('infra/main', '')
  const plan = await world.plan(world.open(), action)
  return { world, plan, outcome: await plan.execute() }
}

test.each(['false\ntrue', 'false | true'])(
  'bash stops at the failure in %j, and sh as it always did',
  async (script) => {
    const { outcome } = await run({
      shell: 'bash',
      steps: [{ name: 'plain', run: script, shell: 'sh' }, ...steps(script)],
    })
    expect(outcome).toMatchObject({ state: 'errored', lastCompletedStep: 0, warnings: [] })
  },
)

test('steps, setup and validations each take a shell, a folder and variables', async () => {
  const script = (name) => ({
    run: '[[ -e main ]] && echo "$WHO" >> "$NOTES"',
    shell: 'bash',
    cwd: 'infra',
    env: { WHO: `${name} $HOME` },
  })
  const { world } = await run({
    setup: script('setup'),
    steps: [{ name: 'one', ...script('step') }],
    validations: [{ name: 'tests', ...script('check') }],
  })
  expect(world.noted()).toEqual(['setup $HOME', 'step $HOME', 'check $HOME'])
})

test('a script runs under the interpreter that it names, finds its dependencies, and leaves no file', async () => {
  const { world, plan } = await run({
    setup: 'echo node_modules > .git/info/exclude && mkdir node_modules',
    steps: steps(
      'echo node_modules > .gitignore && echo "module.exports = 7" > node_modules/dep.js',
      "#!/usr/bin/env node\r\nrequire('fs').writeFileSync(process.env.NOTES, String(require('dep')))",
    ),
  })
  expect([world.noted(), (await plan.diff()).files.map(({ path }) => path)]).toEqual([['7'], ['.gitignore']])
})

test('a missing interpreter is refused at the gate, and a missing folder is named', async () => {
  expect((await run({ steps: steps('#!/no/such/perl\n') })).outcome.errorMessage).toMatch(/^tools: \/no\/such\/perl/)
  vi.unstubAllEnvs()
  const { outcome } = await run({ steps: [{ name: 'one', run: 'true', cwd: 'nowhere' }] })
  expect([at(outcome), outcome.errorMessage]).toEqual([
    'execute/errored',
    expect.stringMatching(/nowhere does not exist/),
  ])
})

test.each([
  [{ run: 'true', cwd: 'a/../..' }, /cwd must be a folder within the project/],
  [{ run: 'true', cwd: '/etc' }, /cwd must be a folder within the project/],
  [{ run: 'true', shell: 'zsh' }, /shell/],
  [{ run: 'true', env: { 'A=B': '' } }, /is no name for a variable/],
  [{ run: '#!/bin/sh\n', shell: 'bash' }, /cannot go with a "run" that starts with #!/],
  [{ run: '#!\ntrue' }, /names no interpreter/],
  [{ actor: 'bot', env: {} }, /env needs "run"/],
])('%j is refused', (step, message) => {
  expect(() => parseAction({ name: 'job', steps: [{ name: 'one', ...step }] })).toThrow(message)
})

test.each([
  ['cp a b\necho done\n', true],
  ['cp a b; echo done', true],
  ['for f in *; do cp $f x; echo $f; done', true],
  ['# set -e\ncp a b\necho done', true],
  ['cp a b\n', false],
  ['# Copy it\ncp a \\\n  b &&\n  echo done;\n', false],
  ['echo "a; b\nc" \'d;\'', false],
  ['cat > file <<EOF\none; two\nthree\nEOF\n', false],
  ['if test -e a; then\n  cp a b\nfi', false],
  ['set -eu\ncp a b\necho done', false],
  ['set -u -o errexit; cp a b; echo done', false],
  ['#!/bin/sh\ncp a b\necho done', false],
  ['ls | sort', false],
])('whether %j could hide a failure: %s', (script, expected) => {
  expect(warnOfHiddenFailures(parseAction({ name: 'job', steps: steps(script) })).length > 0).toBe(expected)
})

test('the warning names each such script, a piped validation among them, and the fix', async () => {
  const { outcome } = await run({
    steps: steps('true', 'false; true'),
    validations: [{ name: 'tests', run: 'false | cat' }],
  })
  expect(outcome.warnings).toEqual([expect.stringMatching(/step-1, tests\. Add `shell: bash`/)])
})
