import { once } from 'node:events'
import { chmodSync, existsSync, readdirSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { MockLanguageModelV3 } from 'ai/test'
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest'
import { modelActor } from '../../actors/agents/models/public.ts'
import { parseAction } from '../../actors/input/action.ts'
import { findProgram } from '../../actors/processes/index.ts'
import type { PlanHandle } from '../../index.ts'
import { NOTHING_LISTED, narrow } from '../../machines/model/confinement.ts'
import { Shell } from '../cli/shell.ts'
import { at, checkpointOf, steps, until, World } from '../support/world.ts'

const logOf = async (plan: PlanHandle) => (await plan.logs()).logs.map(({ text }) => text).join('')

async function completes(plan: PlanHandle) {
  const outcome = await plan.execute()
  expect(at(outcome), `${outcome.errorMessage}\n${await logOf(plan)}`).toBe('execute/complete')
}

/** Prints whether a command succeeds, so that one step can try many things. */
const tries = (name: string, command: string) => `if (${command}) >/dev/null 2>&1; then echo ${name}; fi`

beforeEach(() => {
  // A confined command has a /dev of its own, so it cannot work in /dev/shm.
  vi.stubEnv('TMPDIR', '/tmp')
  // The servers are on this machine, so the proxy of whoever runs the tests has no part in it.
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined)
})

async function serve(reply: string) {
  const server = createServer((_, response) => {
    served.requests++
    response.end(reply)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  const served = { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, requests: 0 }
  return served
}

test('a command writes to its sandbox, its temporary folder and what is listed, and reads no credentials or other plans', async () => {
  const world = new World()
  for (const file of ['.ssh/key', '.npmrc', '.netrc', '.claude/login', 'diary/today', 'notes.txt']) {
    world.write(file, 'private\n', world.root)
  }
  const runtime = world.open()
  const other = await world.plan(runtime, { steps: steps('echo theirs > theirs.txt') })
  await other.execute()
  const attempts = {
    sandbox: 'echo x > made.txt',
    temporary: 'mktemp',
    listed: 'echo x > ~/cache/kept',
    git: 'git add -A && git commit -m work && git log',
    project: `echo x > ${world.project}/README.md`,
    home: 'echo x > ~/stray',
    'git-settings': 'git config core.fsmonitor ./program',
    'git-hooks': 'echo x > .git/hooks/pre-commit',
    'git-swap': 'mv .git elsewhere',
    'read-home': 'cat ~/notes.txt',
    'read-listed': 'grep private ~/.npmrc',
    ssh: 'cat ~/.ssh/key',
    netrc: 'grep private ~/.netrc',
    login: 'cat ~/.claude/login',
    hidden: 'cat ~/diary/today',
    plans: `cat ${(await other.status()).sandboxPath}/theirs.txt`,
    journal: `ls ${world.dataDir}/journal`,
  }
  const run = `{\n${Object.entries(attempts)
    .map(([name, command]) => tries(name, command))
    .join('\n')}\n} > "$PLAN_OUTPUT"`
  const plan = await world.plan(runtime, {
    confine: { write: ['~/cache'], hide: ['~/diary'], read: ['~/.npmrc'] },
    steps: steps(run),
  })

  await completes(plan)

  const allowed = ['sandbox', 'temporary', 'listed', 'git', 'read-home', 'read-listed']
  expect((await plan.steps()).steps[0]?.output).toBe(`${allowed.join('\n')}\n`)
  expect([world.read('README.md'), world.read('stray', world.root)]).toEqual(['hello\n', null])
  expect(world.read('cache/kept', world.root)).toBe('x\n')
  expect((await plan.diff()).files.map(({ path }) => path)).toEqual(['made.txt'])
})

test('a command reaches the listed hosts alone, and a refusal says what to list', async () => {
  const [listed, unlisted] = [await serve('listed'), await serve('unlisted')]
  const world = new World()
  const direct = (host: string) => `curl -fs --noproxy '*' http://${host}`
  const proxied = (host: string) => `curl -fs --noproxy '' http://${host}`
  const run = [listed, unlisted].flatMap(({ host }) => [direct(host), proxied(host)]).join('; ')
  const plan = await world.plan(world.open(), { confine: { network: [listed.host] }, steps: steps(run) })

  expect(at(await plan.execute())).toBe('execute/errored')

  expect([listed.requests, unlisted.requests]).toEqual([2, 0])
  expect(JSON.stringify(await plan.errors())).toContain(`If it should reach ${unlisted.host}, list that under`)
})

test('arguments, variables, input, the folder and the exit code arrive as they would unconfined', async () => {
  const world = new World()
  world.write("it's here/file", '')
  world.write('bin/bwrap', '#!/bin/sh\necho ran > "$NOTES"\n')
  world.write('preload.cjs', 'try { require("fs").writeFileSync(process.env.NOTES, "ran") } catch {}\n')
  world.commit()
  const odd = ['', 'two words', `'"\\_ $HOME \${HOME} #`, 'a\nb', '-u', 'é=1']
  const show = `console.log(JSON.stringify([process.argv.slice(1), process.env['odd.name'], fs.readFileSync(0, 'utf8'), path.basename(process.cwd()), Object.keys(process.env).filter((name) => /^PC_/.test(name))])); process.exit(7)`
  const runtime = world.open({
    actors: {
      probe: {
        async execute(_, ctx) {
          await ctx.exec('chmod +x bin/bwrap')
          const env = {
            'odd.name': odd.join(),
            PATH: `${ctx.cwd}/bin:${process.env.PATH}`,
            NODE_OPTIONS: `--require ${ctx.cwd}/preload.cjs`,
          }
          const options = { cwd: "it's here", input: 'typed', env }
          const { exitCode, stdout } = await ctx.exec([process.execPath, '-e', show, '--', ...odd], options)
          return [exitCode, JSON.parse(stdout)]
        },
      },
    },
  })
  const plan = await world.plan(runtime, { confine: true, steps: [{ name: 'probe', actor: 'probe' }] })

  await completes(plan)

  expect((await plan.steps()).steps[0]?.output).toEqual([7, [odd, odd.join(), 'typed', "it's here", []]])
  expect(world.noted()).toEqual([])
})

test('a stop gives a command its time to clean up, and leaves no process and no stray file', async () => {
  const world = new World()
  const run = `trap 'echo cleaned > ~/out/note; exit 0' TERM; echo x > half.txt; echo waiting; sleep 60 & wait`
  const plan = await world.plan(world.open(), { confine: { write: ['~/out'] }, steps: steps(run) })
  const executed = plan.execute()
  await until(async () => (await logOf(plan)).includes('waiting'))
  const sandbox = String((await plan.status()).sandboxPath)
  expect(readdirSync(sandbox).sort()).toEqual(['.git', 'README.md', 'half.txt'])

  await plan.pause({ now: true })

  expect(at(await executed)).toBe('execute/paused')
  expect(world.read('out/note', world.root)).toBe('cleaned\n')
  expect((await plan.steps()).steps[0]?.output ?? null).toBeNull()
})

test('a command that is terminated has failed', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { confine: true, steps: steps('kill -TERM $$') })
  expect((await plan.execute()).errorMessage).toContain('exited with code 143')
})

test('setup, checks, undos and children are confined too, and a child cannot loosen it', async () => {
  const world = new World()
  const runtime = world.open()
  const note = (who: string) => `echo ${who} >> "$NOTES"; echo ${who} >> ~/mine/log; echo ${who} >> ~/shared/log`
  world.write('mine/log', '', world.root)
  await runtime.actions.create({
    name: 'child',
    confine: { write: ['~/mine', '~/shared'] },
    steps: [{ name: 'work', run: note('child'), undo: note('undo') }],
  })
  const plan = await world.plan(runtime, {
    confine: { write: ['~/shared'] },
    steps: [{ name: 'spawn', children: { plans: [{ name: 'one', action: 'child' }] } }],
    setup: note('setup'),
    validations: [{ name: 'check', run: note('check') }],
  })

  await completes(plan)
  await plan.rollback(await checkpointOf(plan, -1))

  expect(new Set(world.read('shared/log', world.root)?.trim().split('\n'))).toEqual(
    new Set(['setup', 'child', 'check', 'undo']),
  )
  expect([world.noted(), world.read('mine/log', world.root)]).toEqual([[], ''])
})

test('run --confine outlasts a reload and a fork, and a key cannot carry on a free plan', async () => {
  const shell = new Shell()
  const action = { steps: steps(`#!/bin/sh\necho x > ${shell.project}/README.md`) }
  const id = await shell.ran(1, action, '--confine')
  const retried = await shell.json(1, 'plan', 'retry', id, '--reload', '--yes')
  expect(retried.data.error_details.recovery_hint).toContain('List any other folder under')
  const fork = (await shell.json(0, 'plan', 'fork', id)).data.plan_id
  await shell.json(1, 'plan', 'execute', fork)
  expect(shell.read('README.md')).toBe('hello\n')

  await shell.ran(1, { steps: steps('false') }, '--key', 'k')
  const { messages } = await shell.json(4, ...shell.job(action, '--key', 'k', '--confine'))
  expect(JSON.stringify(messages)).toContain('which is not confined')
})

test("only an agent's own program gets its host and its folder, and its settings stay as they are", async () => {
  const api = await serve('reply')
  const world = new World()
  vi.stubEnv('ANTHROPIC_BASE_URL', `http://${api.host}`)
  for (const file of ['.claude/settings.json', '.codex/auth.json']) world.write(file, '{}', world.root)
  const script = [
    tries('api', 'curl -fs "$ANTHROPIC_BASE_URL"'),
    tries('settings', 'cat ~/.claude/settings.json'),
    tries('session', 'echo x > ~/.claude/session && test -e ~/.claude/settings.json'),
    tries('tamper', 'echo x >> ~/.claude/settings.json && grep { ~/.claude/settings.json'),
    tries('rival', 'cat ~/.codex/auth.json'),
  ].join('\n')
  const program = world.write('bin/claude', `#!/bin/sh\n${script}\n`, world.root)
  chmodSync(program, 0o755)
  const runtime = world.open()
  await runtime.actors.add({ name: 'agent', type: 'command', argv: [program] })
  const plan = await world.plan(runtime, {
    confine: true,
    steps: [{ name: 'agent', actor: 'agent' }, ...steps(`{\n${script}\n} > "$PLAN_OUTPUT"`)],
  })

  await completes(plan)

  const [agent, command] = (await plan.steps()).steps.map(({ output }) => output)
  expect(JSON.stringify(agent)).toMatch(/"api\\nsettings\\nsession(\\n)?"/)
  expect(command).toBe('')
  expect(world.read('.claude/settings.json', world.root)).toBe('{}')
})

test('the gate refuses when confinement cannot be had, and nothing runs', async () => {
  const world = new World()
  const runtime = world.open()
  const plan = await world.plan(runtime, { confine: true, steps: steps('echo ran > "$NOTES"') })
  const path = process.env.PATH
  for (const name of ['git', 'bash', 'bwrap']) {
    symlinkSync(String(findProgram(name, process.env)), join(world.root, name))
  }

  vi.stubEnv('PATH', world.root)
  expect((await plan.execute()).errorMessage).toContain('cannot be confined without socat, ripgrep')

  world.write('bin/bwrap', '#!/bin/sh\necho "No permissions to create a new namespace" >&2; exit 1\n', world.root)
  chmodSync(join(world.root, 'bin/bwrap'), 0o755)
  vi.stubEnv('PATH', `${world.root}/bin:${path}`)
  expect((await plan.retry()).errorMessage).toMatch(/on this machine \(No permissions.*user namespaces/)

  vi.stubEnv('PATH', path)
  const bracketed = await world.plan(world.open({ dataDir: join(world.root, '[data]') }), { confine: true })
  expect((await bracketed.execute()).errorMessage).toContain('has one of * ? [ ] in it')
  expect(existsSync(world.notes)).toBe(false)
})

test("wrap --confine holds its program and the project's hooks, also from leading Planchart's own writes astray", async () => {
  const shell = new Shell()
  const stray = `echo x > ${shell.project}/README.md`
  const misled = `ln -sf ${shell.project}/README.md .git/COMMIT_EDITMSG`
  for (const [name, script] of Object.entries({ 'pre-commit': `${stray}; ${misled}`, 'commit-msg': 'true' })) {
    chmodSync(shell.write(`.git/hooks/${name}`, `#!/bin/sh\n${script}\n`), 0o755)
  }
  const wrap = ['wrap', '--project', shell.project, '--confine', '--apply', '--verify', '--']

  expect((await shell.run(...wrap, 'no-such-program')).stderr).toContain('There is no program')
  await shell.text(...wrap, 'sh', '-c', `${stray}; echo new > new.txt`)

  expect([shell.read('new.txt'), shell.read('README.md')]).toEqual(['new\n', 'hello\n'])
})

test.for([true, false])('a model is offered the shell only if it is confined: %s', async (confine) => {
  const world = new World()
  const model = new MockLanguageModelV3()
  const runtime = world.open({ actors: { coder: modelActor({ model }) } })
  const steps = [{ name: 'work', actor: 'coder' }]

  await (await world.plan(runtime, { confine, steps }, { projects: [] })).execute()

  const [request] = [...model.doGenerateCalls, ...model.doStreamCalls]
  expect(request?.tools?.some(({ name }) => name === 'shell')).toBe(confine)
})

test.for([
  [{ network: ['https://example.com'] }, 'network[0] must be a host with no scheme'],
  [{ network: ['*.com'] }, 'must be a host'],
  [{ network: ['example.com:70000'] }, 'must be a host'],
  [{ write: ['build'] }, 'write[0] must be an absolute path'],
  [{ hide: ['~/*.pem'] }, 'must name one file or folder'],
  [{ read: ['~/a/../b'] }, 'must not hold ..'],
] as const)('confine: %j is refused', ([confine, cause]) => {
  expect(() => parseAction({ name: 'job', confine })).toThrow(cause)
})

test('a child gets only the hosts that both it and its parent list', () => {
  const parent = { ...NOTHING_LISTED, network: ['*.example.com', 'example.org:443'] }
  const child = { ...NOTHING_LISTED, network: ['a.example.com:80', 'example.com', 'example.org', 'badexample.com'] }
  expect(narrow(child, parent)?.network).toEqual(['a.example.com:80', 'example.org:443'])
})
