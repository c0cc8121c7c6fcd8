// Writes format-N.tar.gz: a data folder, its project, an export of it and a crashed data folder, as this release stores them.
// Once a release has shipped, its fixture is never made again. A new format gets a new file beside it.
import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import os from 'node:os'
import { join } from 'node:path'

const ROOT = '/tmp/planchart-fixture'
const LAST_RELEASED_FORMAT = 2
const [dataDir, project] = [join(ROOT, 'data'), join(ROOT, 'project')]

// LevelDB keeps the records that were overwritten, and those name their owner's host.
os.hostname = () => 'fixture'
syncBuiltinESMExports()
process.env.GIT_CONFIG_GLOBAL = join(ROOT, 'gitconfig')
process.env.GIT_CONFIG_NOSYSTEM = '1'
process.env.HOME = process.env.XDG_CONFIG_HOME = ROOT
const { createRuntime } = await import('planchart')

const git = (...args) => execFileSync('git', args, { cwd: project })
const steps = (commands) => Object.entries(commands).map(([name, run]) => ({ name, run }))

rmSync(ROOT, { recursive: true, force: true })
mkdirSync(project, { recursive: true })
writeFileSync(join(ROOT, 'gitconfig'), '[user]\nname = Fixture\nemail = fixture@example.com\n')
writeFileSync(join(project, 'README.md'), 'hello\n')
git('init', '-q', '-b', 'main', '--template=')
git('add', '-A')
git('commit', '-qm', 'Begin')

const runtime = await createRuntime({ dataDir })
await runtime.projects.create({ name: 'site', path: project })
await runtime.actions.create({
  name: 'write',
  description: 'Write {page}',
  arguments: [{ name: 'page', type: 'string', required: true }],
  steps: steps({
    draft: 'echo draft | tee "$PLAN_ARG_PAGE.txt"',
    review: 'test "$PLAN_ARG_PAGE" != errored || test -f approved || { echo not approved >&2; exit 3; }',
    polish: 'echo polished >> "$PLAN_ARG_PAGE.txt"',
  }),
  validations: [{ name: 'polished', run: 'grep -q polished "$PLAN_ARG_PAGE.txt"' }],
})
await runtime.invariants.add({ text: 'Keep the README', project: 'site', key: 'readme' })

const use = (key, options) =>
  runtime.plans.use('write', { projects: ['site'], args: { page: key }, key, labels: { key }, ...options })

async function executed(key, options) {
  const plan = await use(key, options)
  await plan.execute()
  return plan
}

await (await executed('applied')).apply()
await (await executed('cancelled')).cancel({ reason: 'Not needed' })
await (await executed('errored')).updateErrorDetails({ ticket: 'WEB-7' })
await executed('paused', { automationProfile: 'review' })
const { sandboxPath } = await (await executed('complete')).status()
await (await use('scratch', { projects: [] })).strategize()
await use('queued')
writeFileSync(join(sandboxPath, 'exported.txt'), 'by hand\n')
await runtime.export(join(ROOT, 'all.planchart'))
writeFileSync(join(sandboxPath, 'unsaved.txt'), 'by hand\n')
await runtime.close()

const dying = [join(import.meta.dirname, 'die-in-a-burst.mjs'), join(ROOT, 'crashed'), project]
const { signal } = spawnSync(process.execPath, dying, { stdio: 'inherit' })
if (signal !== 'SIGKILL' || !existsSync(join(ROOT, 'crashed/journal/REDO')))
  throw new Error('It did not die in a burst')

const format = Number(/\d+/.exec(readFileSync(join(dataDir, 'journal/FORMAT'), 'utf8')))
if (format <= LAST_RELEASED_FORMAT) throw new Error(`Format ${format} has been released, so its fixture stays as it is`)
const target = join(import.meta.dirname, `format-${format}.tar.gz`)

const logs = ['data', 'crashed'].flatMap((folder) => [`${folder}/journal/LOG`, `${folder}/journal/LOG.old`])
for (const name of ['gitconfig', ...logs]) rmSync(join(ROOT, name), { force: true })
const checkout = join(import.meta.dirname, '..', '..')
for (const path of readdirSync(ROOT, { recursive: true }).map((name) => join(ROOT, name))) {
  if (statSync(path).isFile() && readFileSync(path).includes(checkout)) throw new Error(`${path} names ${checkout}`)
}
// It is a tarball because git would not hold the .git folders inside it, nor the empty ones.
execFileSync('tar', ['--owner=0', '--group=0', '--numeric-owner', '-czf', target, '-C', ROOT, ...readdirSync(ROOT)])
rmSync(ROOT, { recursive: true })
console.log(`Wrote ${target} (${statSync(target).size} bytes)`)
