import { execFileSync } from 'node:child_process'
import { existsSync, lstatSync, mkdirSync, readlinkSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { cachedProject, INSTALL, logOf, NO_PROJECT } from '../support/cached-setup.ts'
import { at, steps } from '../support/world.ts'

const sh = (script: string, cwd: string) => execFileSync('sh', ['-c', script], { cwd, encoding: 'latin1' })

test('a second plan gets what the first setup left, and nothing that the first plan did to it', async () => {
  const { world, run } = cachedProject()
  const first = await run(INSTALL, { steps: steps('echo mine >> deps/installed; touch deps/more; mkdir build') })
  const second = await run(INSTALL, { steps: steps('ls deps > seen; cat deps/installed >> seen; : > deps/installed') })
  expect([first.runs, second.runs, second.warnings]).toEqual([1, 0, []])
  expect(second.log).toBe(
    `Copied deps from the cache, which goes by package-lock.json. Plan ${first.plan.id} made it.\n`,
  )
  expect(world.read('seen', second.sandbox)).toBe('installed\nv1\n')
  expect(world.read('deps/installed', (await run()).sandbox)).toBe('v1\n')
})

test('links, modes, times, empty folders and odd names are as they were', async () => {
  const { run } = cachedProject()
  const install = `mkdir -p deps/empty deps/locked unignored; cd deps
    for name in 'a b' "$(printf 'line\\nbreak')" "$(printf 'caf\\351')" -rf __proto__; do echo x > "./$name"; done
    echo "$PWD" > locked/where; chmod 444 locked/where; chmod 751 'a b'; touch -t 200102030405 'a b' empty; chmod 555 locked
    ln -s 'a b' relative; ln -s ../README.md up; ln -s /etc outside; ln -s nowhere dangling; ln -s "$PWD/empty" inside`
  const [first, second] = [await run(install), await run(install)]
  const listing = ({ sandbox }) => {
    const root = Buffer.from(sandbox).toString('latin1')
    const paths = sh('find deps unignored -print0', sandbox).split('\0').filter(Boolean).sort()
    return paths.map((path) => {
      const file = Buffer.from(`${root}/${path}`, 'latin1')
      const stats = lstatSync(file)
      return [
        path,
        stats.mode,
        stats.isSymbolicLink() ? readlinkSync(file).replace(root, '') : Math.floor(stats.mtimeMs / 1000),
      ]
    })
  }
  expect([second.runs, listing(second).length]).toEqual([0, 15])
  expect(listing(second)).toEqual(listing(first))
  const targets = ['outside', 'inside'].map((name) => readlinkSync(join(second.sandbox, 'deps', name)))
  expect(targets).toEqual(['/etc', join(second.sandbox, 'deps/empty')])
  expect(sh('cat deps/locked/where', second.sandbox)).toBe(`${second.sandbox}/deps\n`)
  for (const { sandbox } of [first, second]) sh('chmod 755 deps/locked', sandbox)
})

test('the sandbox is found in a large binary file, also across the edge of a chunk', async () => {
  const { run } = cachedProject()
  const install = `mkdir deps; { head -c $((1048576 - \${#PWD} + 30)) /dev/zero; printf %s "$PWD" "$PWD"; } > deps/lib.so`
  await run(install, NO_PROJECT)
  const { runs, sandbox } = await run(install, NO_PROJECT)
  expect([runs, sh('tr -d "\\0" < deps/lib.so', sandbox)]).toEqual([0, sandbox + sandbox])
})

test("a copy of real npm's install runs the workspace of its own sandbox", async () => {
  const { world, run } = cachedProject()
  vi.stubEnv('npm_config_update_notifier', 'false')
  world.write('package.json', '{ "workspaces": ["tool"], "scripts": { "prepare": "git config core.hooksPath hooks" } }')
  world.write('tool/package.json', '{ "name": "tool", "version": "1.0.0", "bin": "cli.js" }')
  world.write('tool/cli.js', '#!/usr/bin/env node\nconsole.log(__dirname)\n')
  sh('rm package-lock.json; npm install --offline --no-audit --ignore-scripts; rm -r node_modules', world.project)
  world.commit()
  await run('npm ci --offline --no-audit')
  const { runs, sandbox } = await run('npm ci --offline --no-audit')
  expect([runs, sh('node_modules/.bin/tool; git config core.hooksPath', sandbox)]).toEqual([
    0,
    `${sandbox}/tool\nhooks\n`,
  ])
})

test("git's hooks and settings come too", async () => {
  const { run } = cachedProject()
  const install = `echo "$PWD" > .git/hooks/pre-push; git config tool.at "$PWD"; git config --add tool.at -x; git config --unset core.bare`
  await run(install)
  const { runs, sandbox } = await run(install)
  const shown = sh('cat .git/hooks/pre-push; git config --get-all tool.at; git config core.bare || true', sandbox)
  expect([runs, shown]).toEqual([0, `${sandbox}\n${sandbox}\n-x\n`])
})

test('the key is the script, the inputs, and the arguments and variables that are named', async () => {
  const { world, run } = cachedProject()
  world.write('install.sh', 'echo $PLAN_ARG_FLAVOUR > deps/flavour\n')
  world.write('sub/keep', '')
  world.commit()
  const install = `${INSTALL}; sh install.sh; echo $REGION > deps/region`
  const declared = [{ name: 'flavour' }, { name: 'ticket' }]
  const runs = async (args = {}, setup = {}) => (await run(install, { arguments: declared, use: { args }, setup })).runs
  expect(await runs()).toBe(1)
  world.write('README.md', 'No input\n')
  expect(await runs({ ticket: 'T-1' })).toBe(0)
  expect([
    await runs({ flavour: 'mint' }),
    await runs({}, { shell: 'bash' }),
    await runs({}, { env: { A: 'b' } }),
  ]).toEqual([1, 1, 1])
  for (const change of [
    () => vi.stubEnv('REGION', 'north'),
    () => vi.stubEnv('NODE_ENV', 'other'),
    () => world.write('package-lock.json', 'v2\n'),
    () => world.write('sub/package.json', ''),
  ]) {
    change()
    expect(await runs()).toBe(1)
  }
})

test('an included file is part of the key, and never of an entry', async () => {
  const { world, run, entries } = cachedProject()
  world.write('.env', `ROOT=${world.project}\nMODE=first-mode\n`)
  const included = { use: { include: ['.env'] } }
  await run(INSTALL, included)
  expect(sh('grep -rl first-mode . || true', String(entries()[0]))).toBe('')
  const second = await run(INSTALL, included)
  expect([second.runs, world.read('.env', second.sandbox)]).toEqual([0, `ROOT=${second.sandbox}\nMODE=first-mode\n`])
  world.write('.env', 'MODE=other\n')
  expect((await run(INSTALL, included)).runs).toBe(1)
})

test('a setup that runs again is neither copied nor kept, so the work of the plan stays its own', async () => {
  const { world, run, entries } = cachedProject()
  const install = 'mkdir -p deps; cp package-lock.json deps/installed'
  const { plan, runs, log, sandbox } = await run(install, {
    steps: steps('touch deps/mine; echo v2 > package-lock.json', 'grep v2 deps/installed'),
  })
  expect([runs, entries().length]).toEqual([2, 1])
  expect(log).toContain('The cache is for new sandboxes, so the command runs.')
  await plan.rollback('base')
  expect(at(await plan.execute())).toBe('execute/complete')
  expect((await logOf(plan)).includes('Copied')).toBe(false)
  expect(world.read('deps/mine', sandbox)).toBe('')
})

test("children share an entry, and what is made from a plan's changes reaches no other plan", async () => {
  const { world, runtime, run, setupOf } = cachedProject()
  world.write('patch', 'original\n')
  const install = `${INSTALL}; cp patch deps/patched; echo ran >> "$NOTES"`
  await runtime.actions.create({
    name: 'kid',
    arguments: [{ name: 'n' }],
    setup: setupOf(install),
    steps: steps('cp deps/patched seen-$PLAN_ARG_N'),
  })
  const fan = (count: number, maxParallel: number) => {
    const plans = Array.from({ length: count }, (_, n) => ({ name: `kid-${n}`, action: 'kid', args: { n: `${n}` } }))
    return { name: 'fan', children: { mode: 'parallel', maxParallel, plans } }
  }
  const parent = async (...all) => (await world.plan(runtime, { steps: all })).execute()

  const edited = await parent(...steps('echo edited > patch'), fan(2, 1))
  expect([world.read('seen-1', edited.sandboxPath), world.noted().length]).toEqual(['edited\n', 1])
  const wide = await parent(fan(8, 8))
  expect(at(wide)).toBe('execute/complete')
  expect(sh('cat seen-*', String(wide.sandboxPath))).toBe('original\n'.repeat(8))
  const later = await run(install)
  expect([later.runs, world.read('deps/patched', later.sandbox)]).toEqual([0, 'original\n'])
})

test.each([
  [`${INSTALL}; echo more >> .env`, 'it changed .env, which was there before'],
  [`${INSTALL}; git tag installed`, 'it made .git/refs/tags'],
  [`${INSTALL}; cp .env deps/settings`, 'deps/settings holds a secret'],
])('`%s` is not kept, and says why', async (install, why) => {
  const { world, run, entries } = cachedProject()
  world.write('.env', 'API_TOKEN=0123456789abcdefghij\n')
  const { warnings } = await run(install, { use: { include: ['.env'] } })
  expect([warnings, entries()]).toEqual([[expect.stringContaining(why)], []])
})

test('nor is what no copy could stand for', async () => {
  const { run, entries } = cachedProject()
  for (const [install, why] of Object.entries({
    true: 'it left no file in the sandbox',
    'chmod 711 .': 'it changed ., which was there before',
    'mkfifo pipe': 'pipe is a socket, a pipe or a device',
    'echo db_$PLAN_ID > name': "name holds this plan's id",
    'touch $PLAN_ID': 'is named for this plan',
    [`printf 'PK\\3\\4%s' "$PWD" > a.jar`]: 'a.jar names the sandbox, and cannot be edited',
  })) {
    expect((await run(install, NO_PROJECT)).warnings).toEqual([expect.stringContaining(why)])
  }
  expect(entries()).toEqual([])
})

test('a setup that fails, or changes a tracked file, is not kept', async () => {
  const { world, runtime, entries, setupOf } = cachedProject()
  for (const end of ['false', 'echo more >> README.md']) {
    const plan = await world.plan(runtime, { setup: setupOf(`${INSTALL}; ${end}`), steps: steps('true') })
    expect([at(await plan.execute()), entries()]).toEqual(['execute/errored', []])
  }
})

test('an entry gives way when the folder that it filled is gone', async () => {
  const { world, run } = cachedProject()
  world.write('old/keep', '')
  const install = 'for folder in */; do mkdir "$folder/deps"; done'
  await run(install)
  rmSync(join(world.project, 'old'), { recursive: true })
  world.write('new/keep', '')
  expect((await run(install)).runs).toBe(1)
  const { runs, sandbox } = await run(install)
  expect([runs, existsSync(join(sandbox, 'new/deps')), existsSync(join(sandbox, 'old'))]).toEqual([0, true, false])
})

test('with no project, an entry goes by the command and all arguments, and only the last eight stay', async () => {
  const { run, entries } = cachedProject()
  const start = (n: number) =>
    run('echo made > tool', {
      arguments: [{ name: 'n' }],
      steps: steps('grep made tool'),
      use: { projects: [], args: { n: `${n}` } },
    })
  for (let n = 0; n < 8; n++) expect((await start(n)).runs).toBe(1)
  expect([(await start(0)).runs, (await start(8)).runs, entries().length]).toEqual([0, 1, 8])
  expect([(await start(0)).runs, (await start(1)).runs]).toEqual([0, 1])
})

test.each([
  ['0', 'v9\n', 'its copy of installed has changed'],
  ['manifest.json', '', 'JSON'],
])('an entry whose %s was written to is made again', async (file, text, why) => {
  const { world, run, entries } = cachedProject()
  const start = () => run('echo v1 > installed', NO_PROJECT)
  await start()
  world.write(file, text, entries()[0])
  const { runs, warnings, sandbox } = await start()
  expect([runs, warnings, world.read('installed', sandbox)]).toEqual([1, [expect.stringContaining(why)], 'v1\n'])
  expect((await start()).runs).toBe(0)
})

test('a full disk is a warning, and leaves no part of an entry or of a copy', async () => {
  let failing = 'setup-cache.drafted-entry'
  const fault = (point: string) => {
    if (point === failing) throw Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC' })
  }
  const { run, entries } = cachedProject({ fault })
  expect([(await run('mkdir deps', NO_PROJECT)).warnings, entries()]).toEqual([
    ['Setup was not cached: ENOSPC: no space left on device.'],
    [],
  ])
  failing = 'setup-cache.drafted-copy'
  await run('mkdir deps', NO_PROJECT)
  const { runs, warnings, sandbox } = await run('mkdir deps', NO_PROJECT)
  expect([runs, warnings]).toEqual([1, [expect.stringContaining('its cache could not be used: ENOSPC')]])
  expect(existsSync(join(sandbox, '../setup-draft'))).toBe(false)
})

test('gc clears the cache, also under a plan that is copying it, and doctor finds no fault in it', async () => {
  const fault = async (point: string) => {
    if (point === 'setup-cache.found-entry') await world.open().gc()
  }
  const { world, runtime, run, entries } = cachedProject({ fault })
  await run()
  const [where] = entries()
  expect((await runtime.doctor()).findings).toEqual([])
  expect((await runtime.gc({ dryRun: true })).leftovers).toEqual([{ kind: 'setup cache', planId: null, where }])
  expect(entries()).toEqual([where])
  const { plan, runs, warnings, sandbox } = await run()
  expect([runs, warnings, world.read('deps/installed', sandbox)]).toEqual([1, [], 'v1\n'])

  await plan.cancel()
  await runtime.gc({ plans: [plan.id] })
  expect(entries()).toEqual([where])
  const foreign = join(world.dataDir, 'setup-cache', 'mine')
  mkdirSync(foreign)
  await runtime.gc()
  expect(entries()).toEqual([foreign])
})
