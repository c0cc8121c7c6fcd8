import { readFile, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Revision } from '../../../machines/model/files.ts'
import type { Head } from '../../../machines/model/plan.ts'
import { unlessMissing } from '../../../store/git/disk.ts'
import type { Checkout } from '../../../store/git/index.ts'

/** Names the files that the open call began on. The journal does not, for that would cost every call a second commit. */
function noteOf({ folder }: Checkout): string {
  return join(folder, 'open-call')
}

/** The files of one call that may write. What the step wrote before it is not the call's to lose. */
export class CallFiles {
  readonly #checkout: Checkout
  readonly #head: Revision
  readonly #before: string
  readonly #take: (from: string) => Promise<string>

  private constructor(checkout: Checkout, head: Revision, before: string, take: (from: string) => Promise<string>) {
    this.#checkout = checkout
    this.#head = head
    this.#before = before
    this.#take = take
  }

  /** `take` commits the sandbox's files on top of a commit. */
  static async begin(
    checkout: Checkout,
    headId: string,
    head: Revision,
    take: (from: string) => Promise<string>,
  ): Promise<CallFiles> {
    const before = await take(head.commit)
    await writeFile(noteOf(checkout), `${headId} ${before}`)
    return new CallFiles(checkout, head, before, take)
  }

  /** The files as the call found them. Null if they are those of the last checkpoint. */
  get found(): Revision | null {
    return this.#before === this.#head.commit ? null : { ...this.#head, commit: this.#before }
  }

  takeBack(): Promise<void> {
    return this.#checkout.restore({ ...this.#head, commit: this.#before })
  }

  /** Null if they are those of the last checkpoint. */
  async capture(): Promise<Revision | null> {
    const commit = await this.#take(this.#before)
    return commit === this.#head.commit ? null : { ...this.#head, commit }
  }

  end(): Promise<void> {
    return rm(noteOf(this.#checkout), { force: true })
  }
}

/** For files that the next try is to start from: they must not hold half of a call that will be made again. */
export async function undoOpenCall(checkout: Checkout, kept: Head | undefined): Promise<void> {
  const [headId, commit] = (await unlessMissing(readFile(noteOf(checkout), 'utf8')))?.split(' ') ?? []
  if (!commit) return
  if (headId === kept?.id && kept?.revision) await checkout.restore({ ...kept.revision, commit })
  await rm(noteOf(checkout), { force: true })
}
