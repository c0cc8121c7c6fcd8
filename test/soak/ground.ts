import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createRuntime, type Runtime } from '../../index.ts'
import { writeFiles } from '../simulator/files.ts'

export interface Ground {
  project: string
  dataDir: string
  notes: string
  /** For processes that are to work there. */
  env: NodeJS.ProcessEnv
  runtime: Runtime
  git: (...args: string[]) => string
}

/** Gives `work` a repository, registered as `app`, and a data folder. Afterwards both must be sound. */
export async function onFreshGround<Result>(work: (ground: Ground) => Promise<Result>) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'planchart-soak-')))
  const [project, dataDir, notes] = [join(root, 'project'), join(root, 'data'), join(root, 'notes')]
  const env = { PATH: process.env.PATH, HOME: root, NOTES: notes, PLANCHART_DATA_DIR: dataDir }
  const git = (...args: string[]) => execFileSync('git', args, { cwd: project, env, encoding: 'utf8' }).trimEnd()
  writeFileSync(join(root, '.gitconfig'), '[user]\nname = Test\nemail = test@example.com\n')
  writeFileSync(notes, '')
  writeFiles(project, { 'README.md': 'hello' })
  git('init', '-q', '-b', 'main')
  git('add', '-A')
  git('commit', '-qm', 'Start')

  const runtime = await createRuntime({ dataDir })
  try {
    await runtime.projects.create({ name: 'app', path: project })
    const result = await work({ project, dataDir, notes, env, runtime, git })
    git('fsck', '--strict', '--no-dangling', '--no-progress')
    const litter = readdirSync(join(project, '.git')).filter((name) => /^planchart|\.lock$/.test(name))
    const findings = (await runtime.doctor()).findings.filter(({ check }) => check !== 'leftover')
    assert.deepEqual([litter, findings], [[], []])
    await runtime.close()
    rmSync(root, { recursive: true, maxRetries: 3 })
    return result
  } catch (cause) {
    await runtime.close()
    throw new Error(`${(cause as Error).message}\nThe folders are kept in ${root}`, { cause })
  }
}
