import assert from 'node:assert/strict'

/** What has reached one plan from outside, and so may end a wait. */
export class Inbox {
  readonly ids = new Set<string>()
  /** The verdicts that were sent, by who gave them. No one gives two. */
  readonly sent = new Map<string, boolean>()
  /** Someone has said `resume --now`. */
  mayWake = false
  readonly #payloads: unknown[] = []
  readonly #taken = new Set<unknown>()
  #verdict: { approved: boolean; by: string | null } | undefined

  get pending() {
    return this.#payloads.filter((payload) => !this.#taken.has(payload))
  }

  has(payload: unknown) {
    return this.#payloads.includes(payload)
  }

  signal(payload: unknown, id: string | null) {
    assert.ok(!this.has(payload) && !(id && this.ids.has(id)), 'a signal counted twice')
    if (id) this.ids.add(id)
    this.#payloads.push(payload)
  }

  /** One with no name is that of a plain `resume`, which counts for a held step only. */
  decide(approved: boolean, by: string | null) {
    if (by === null) return
    assert.equal(approved, this.sent.get(by), 'a verdict that nobody gave, or one that counted twice')
    this.sent.delete(by)
    this.#verdict = { approved, by }
  }

  /** A verdict is for the request that was open when it came. */
  open() {
    this.#verdict = undefined
  }

  end(kind: string, result: unknown) {
    if (kind === 'signal') {
      assert.deepEqual(result, { payload: this.pending[0] }, 'a wait must take the oldest signal')
      this.#taken.add(this.pending[0])
    } else if (kind === 'approval') {
      assert.deepEqual(result, { ...this.#verdict, reason: null }, 'the verdict that a wait was given')
      this.#verdict = undefined
    } else if (kind === 'sleep') {
      assert.ok(this.mayWake, 'a sleep was cut short')
      this.mayWake = false
    }
  }

  /** For the result of a call that is dropped. */
  giveBack(result: unknown) {
    this.#taken.delete(Object(result).payload)
  }
}
