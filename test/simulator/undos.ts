import assert from 'node:assert/strict'
import type { Files } from './files.ts'

/** Something that a step with an undo did outside the sandbox: it began, began a call, or finished. */
export interface Deed {
  kind: 'start' | 'call' | 'finish'
  planId: string
  step: string
  stepKey: string
  /** For a call. */
  key?: string
  /** For a finish. */
  output?: unknown
  files?: Files
  /** The greater, the newer. */
  order: number
}

/** What an undo was told, and found. */
export interface UndoRun {
  planId: string
  step: string
  stepKey: string
  output: unknown
  callKeys: string[]
  files: Files | undefined
}

/** The undos that one plan owes, and those that it has run. */
export class Undos {
  /** Newest first. */
  owed: Deed[] = []
  readonly undone = new Set<Deed>()
  /** A command has said `undo: false`. */
  maySkip = false
  /** The deeds of each undo that was skipped for a fork's sake. */
  #left: Deed[][] = []
  #ran: Deed | undefined
  #ranByFork: Deed[] = []
  readonly #isInherited: (deed: Deed) => boolean

  /** `isInherited`: by a fork that is not cancelled. */
  constructor(isInherited: (deed: Deed) => boolean) {
    this.#isInherited = isInherited
  }

  move(from: Deed[], to: Deed[]) {
    const left = [...new Set([...this.owed, ...from])].filter((deed) => !to.includes(deed) && !this.undone.has(deed))
    this.owed = left.sort((a, b) => b.order - a.order)
  }

  /** An undo may run only if it is the newest that is owed, and must be told just what it takes back. */
  begin({ planId, step, stepKey, output, callKeys, files }: UndoRun) {
    const due = this.#due()
    assert.deepEqual([planId, step, stepKey], [due[0]?.planId, due[0]?.step, due[0]?.stepKey], 'an undo out of turn')
    const finish = due.find(({ kind }) => kind === 'finish')
    assert.ok(!finish || !this.#isInherited(finish), 'a step was undone that a fork relies on')
    assert.equal(output, finish?.output, 'the output that an undo was given')
    const keys = due.flatMap((deed) => (deed.key && !this.#isInherited(deed) ? [deed.key] : []))
    assert.deepEqual(callKeys, keys, 'the calls that an undo was given')
    if (finish && files) assert.deepEqual(files, finish.files, 'the files that an undo was given')
    return () => {
      this.#ran = due[0]
    }
  }

  /** A fork may run an undo that was left to it, once no other relies on it. */
  beginByFork({ planId, step, stepKey, output, files }: UndoRun, isReliedOn: (deed: Deed) => boolean) {
    const isIt = (deed: Deed) => deed.planId === planId && deed.step === step && deed.stepKey === stepKey
    const due = this.#left.find((deeds) => deeds.some((deed) => isIt(deed) && deed.output === output))
    assert.ok(due, 'a fork ran an undo that was not left to it')
    assert.ok(!due.some(isReliedOn), 'a step was undone that a fork relies on')
    const finish = due.find(({ kind }) => kind === 'finish')
    if (finish && files) assert.deepEqual(files, finish.files, 'the files that an undo was given')
    return () => {
      this.#ranByFork = due
    }
  }

  completeByFork(step: string) {
    const due = this.#ranByFork
    assert.equal(step, due[0]?.step, `the undo of ${step} was journaled, but has not run to its end`)
    this.#left = this.#left.filter((deeds) => deeds !== due)
    this.#ranByFork = []
    return due
  }

  complete(step: string, skipped: boolean, heir?: string) {
    const due = this.#due()
    assert.equal(step, due[0]?.step, 'an undo was journaled out of turn')
    if (skipped) assert.ok(this.maySkip || due.some(this.#isInherited), `the undo of ${step} was skipped unasked`)
    else assert.equal(this.#ran, due[0], `the undo of ${step} was journaled, but has not run to its end`)
    this.#ran = undefined
    this.#left = this.#left.map((deeds) => deeds.filter((deed) => !due.includes(deed)))
    if (heir) this.#left.push(due)
    this.owed = this.owed.filter((deed) => !due.includes(deed))
    for (const deed of skipped ? [] : due) this.undone.add(deed)
  }

  /** All that the next undo takes back. */
  #due() {
    const [newest] = this.owed
    return this.owed.filter(({ planId, step }) => planId === newest?.planId && step === newest.step)
  }
}
