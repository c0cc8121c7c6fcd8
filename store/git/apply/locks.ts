import { constants, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { WorkError } from '../../../machines/model/errors.ts'
import type { ApplyIntent } from '../../../machines/model/files.ts'
import { entryAt, hasCode, unlessMissing } from '../disk.ts'
import { copyFile, link, readFile, rm } from '../in-place.ts'
import type { ProjectRepo } from '../project.ts'

/** Editors take the index's lock for a moment all the time, so a held one is given this long to go. */
const PATIENCE_MS = 1000
const POLL_MS = 25
const SIGNATURE = /^planchart (\S+) /

const OPERATIONS = {
  MERGE_HEAD: 'merge',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
}

export async function refuseOpenOperation({ git, gitDir }: ProjectRepo): Promise<void> {
  for (const [file, operation] of Object.entries(OPERATIONS)) {
    if (!(await entryAt(join(gitDir, file)))) continue
    throw new WorkError('resource', `${git.cwd} is in the middle of a ${operation}, so nothing was written.`, {
      hint: `Finish or abort the ${operation}, then retry.`,
    })
  }
}

export function waitForIndex({ gitDir }: ProjectRepo): Promise<void> {
  const lock = join(gitDir, 'index.lock')
  return patiently(lock, async () => !(await entryAt(lock)))
}

/**
 * The locks of one apply in the project's git folder. It first writes a claim, and git's `index.lock` is a link to
 * that, so at no moment is there a lock of ours that does not say whose it is. Unlike `withMutex`, it keeps the user's
 * own git out, and outlasts a crash: the project may be half written until the apply is settled.
 */
export class ProjectLocks {
  /** Where the new index is put together. */
  readonly draftIndex: string
  readonly #repo: ProjectRepo
  readonly #intent: ApplyIntent
  readonly #claim: string
  readonly #lock: string
  readonly #signature: string

  constructor(repo: ProjectRepo, planId: string, intent: ApplyIntent) {
    this.#repo = repo
    this.#intent = intent
    this.#claim = join(repo.gitDir, `planchart-${intent.token}`)
    this.#lock = join(repo.gitDir, 'index.lock')
    this.#signature = `planchart ${planId} ${intent.token}\n`
    this.draftIndex = `${this.#claim}.index`
  }

  async holding<T>(work: () => Promise<T>): Promise<T> {
    try {
      await writeFile(this.#claim, this.#signature, { flush: true })
      if (this.#intent.files) await patiently(this.#lock, () => this.#tryLock())
      return await work()
    } finally {
      await this.#release()
    }
  }

  /** Removes what a crash inside `holding` left, including the locks of a git that was moving the ref. */
  async clearLeftovers(): Promise<void> {
    const claim = await entryAt(this.#claim)
    const { ref, files } = this.#intent
    if (claim && ref) {
      const { gitDir, commonDir } = this.#repo
      for (const lock of [join(commonDir, `${ref.name}.lock`), ...(files ? [join(gitDir, 'HEAD.lock')] : [])]) {
        const stats = await entryAt(lock)
        if (!stats || stats.mtimeMs < claim.mtimeMs) continue
        // Another git's lock names another commit. An empty one made while we held the index can only be ours.
        if (['', ref.to].includes((await readFile(lock, 'utf8')).trim())) await rm(lock)
      }
    }
    await this.#release()
  }

  async #tryLock(): Promise<boolean> {
    try {
      await link(this.#claim, this.#lock).catch(() => copyFile(this.#claim, this.#lock, constants.COPYFILE_EXCL))
      return true
    } catch (error) {
      if (hasCode(error, 'EEXIST')) return false
      throw error
    }
  }

  async #release(): Promise<void> {
    if ((await unlessMissing(readFile(this.#lock, 'utf8'))) === this.#signature) await rm(this.#lock)
    for (const file of [`${this.draftIndex}.lock`, this.draftIndex, this.#claim]) await rm(file, { force: true })
  }
}

async function patiently(lock: string, attempt: () => Promise<boolean>): Promise<void> {
  for (let waitedMs = 0; waitedMs < PATIENCE_MS; waitedMs += POLL_MS) {
    if (await attempt()) return
    await sleep(POLL_MS)
  }
  const plan = SIGNATURE.exec((await unlessMissing(readFile(lock, 'utf8'))) ?? '')?.[1]
  throw new WorkError('resource', `${lock} is held by ${plan ? `the apply of plan ${plan}` : 'another git process'}.`, {
    hint: plan
      ? `Let that apply finish, or resume plan ${plan} if it was interrupted, or remove the file if it was cancelled. Then retry.`
      : 'Let that process finish, or remove the file if no git is running, then retry.',
  })
}
