import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import * as fs from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { onTestFinished } from 'vitest'
import { Checkout, Repository } from '../../store/git/index.ts'

export const LINES = 'one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\n'
export const MESSAGE = 'Do the work\n\nPlan-Id: P1\n'
export const COMMIT_FILES = 'git init -q -b main && git add -A && git commit -qm first'

/** A project, a data folder and a home folder, all removed when the test ends. */
export function world(setup = COMMIT_FILES, files = { 'a.txt': LINES, 'b.txt': 'b\n', '.gitignore': '*.log\n' }) {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'planchart-git-')))
  onTestFinished(() => fs.rmSync(root, { recursive: true, force: true }))
  write(root, { 'home/.gitconfig': '[user]\nname = Ada\nemail = ada@example.com\n[protocol "file"]\nallow = always\n' })
  const w = worldAt(root)
  fs.mkdirSync(w.path)
  fs.mkdirSync(w.dataDir)
  write(w.path, files)
  w.sh(setup)
  return w
}

export function worldAt(root) {
  const w = {
    root,
    path: join(root, 'project'),
    dataDir: join(root, 'data'),
    env: { PATH: process.env.PATH, HOME: join(root, 'home'), GIT_CONFIG_NOSYSTEM: '1' },
    include: [],
    project: () => ({ path: w.path, include: w.include }),
    sh: (script, cwd = w.path) =>
      execFileSync('sh', ['-ec', script], { cwd, env: w.env, encoding: 'utf8', stdio: 'pipe' }).trimEnd(),
    read: (path) => read(w.path, path),
    repository: (planId = 'P1', options = {}) =>
      new Repository({ dataDir: w.dataDir, id: 'R', planId, env: w.env, maxFileBytes: 2 ** 20, ...options }),
    store: () => join(w.dataDir, 'repositories', 'R'),

    /** A plan whose sandbox has just been made. */
    async start(planId = 'P1', options = {}) {
      const repository = w.repository(planId, options)
      const snapshot = await repository.snapshot(w.project())
      const plan = w.open(repository, { commit: snapshot.commit, base: snapshot.commit })
      const { warnings } = await plan.checkout.create(plan.revision, w.project())
      return Object.assign(plan, { snapshot, warnings })
    },

    open(repository, revision) {
      const checkout = new Checkout(repository, join(w.dataDir, 'sandboxes', repository.store.planId, '1'))
      const plan = {
        repository,
        checkout,
        revision,
        first: revision,
        warnings: [],
        sh: (script) => w.sh(script, checkout.path),
        read: (path) => read(checkout.path, path),
        async step(script) {
          plan.sh(script)
          const { commit, warnings } = await checkout.capture(plan.revision.commit, 'step')
          plan.warnings = warnings
          plan.revision = { ...plan.revision, commit }
          return plan.revision
        },
        async restore(target) {
          await checkout.restore(target)
          plan.revision = target
        },
        async changed() {
          const changes = await repository.changes(plan.revision.base, plan.revision.commit)
          return changes.map(({ path, status }) => `${status} ${path}`)
        },
        prepare: (mode = { kind: 'commit' }) =>
          repository.prepareApply({ revision: plan.revision, project: w.project(), mode, message: MESSAGE }),
        async apply(mode) {
          for (;;) {
            const prepared = await plan.prepare(mode)
            if (!prepared.intent) return prepared
            const applied = await repository.writeApply(prepared.intent, w.project())
            if (applied !== 'moved') return { ...applied, warnings: prepared.warnings }
          }
        },
      }
      return plan
    },
  }
  return w
}

export function write(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, path)), { recursive: true })
    fs.writeFileSync(join(folder, path), content)
  }
}

export function read(folder, path) {
  return fs.existsSync(join(folder, path)) ? fs.readFileSync(join(folder, path), 'utf8') : null
}

/** Every name, mode and byte below a folder. */
export function contents(folder, skip = []) {
  const found = {}
  const visit = (prefix) => {
    const at = (path) => Buffer.from(`${folder}/${path}`, 'latin1')
    for (const name of fs.readdirSync(at(prefix), 'latin1').filter((entry) => !skip.includes(entry))) {
      const path = prefix + name
      const stats = fs.lstatSync(at(path))
      if (stats.isSymbolicLink()) found[path] = `link ${fs.readlinkSync(at(path))}`
      else if (stats.isFile())
        found[path] = `${stats.mode} ${createHash('sha1')
          .update(fs.readFileSync(at(path)))
          .digest('hex')}`
      else {
        found[path] = 'folder'
        visit(`${path}/`)
      }
    }
  }
  visit('')
  return found
}

export const filesOf = (folder) => contents(folder, ['.git'])

/** Puts a `git` on the PATH that runs `script` first. */
export function wrapGit(w, script) {
  write(w.root, { 'bin/git': `#!/bin/sh\n${script}\nexec ${w.sh('command -v git')} "$@"\n` })
  fs.chmodSync(join(w.root, 'bin/git'), 0o755)
  return { ...w.env, PATH: `${join(w.root, 'bin')}:${w.env.PATH}` }
}
