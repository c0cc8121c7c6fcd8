import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Append, Change, Store, StoredPlan } from './store.ts'

export interface ComplianceCase {
  name: string
  run(): Promise<void>
}

/** `open` gives another handle on the same store. */
type Check = (store: Store, open: () => Store) => Promise<void>

/**
 * The promises of the `Store` port, as cases for any test runner. `create` makes an empty store and returns the
 * function that opens a handle on it. Each case calls it once, and closes the handles that it opened.
 *
 * @example
 * const create = async () => {
 *   const url = await emptyDatabase()
 *   return () => myStore(url)
 * }
 * for (const { name, run } of storeCompliance(create)) test(name, run)
 */
export function storeCompliance(create: () => Promise<() => Store>): ComplianceCase[] {
  return Object.entries({ ...PLANS, ...SEARCHES, ...DOCUMENTS, ...HANDLES }).map(([name, check]) => ({
    name,
    async run() {
      const connect = await create()
      const handles: Store[] = []
      const open = (): Store => {
        const handle = connect()
        handles.push(handle)
        return handle
      }
      try {
        await check(open(), open)
      } finally {
        await Promise.all(handles.map((handle) => handle.close()))
      }
    },
  }))
}

const ODD_TEXTS = ['', ' ', 'a', 'a b', 'a\0b', 'a\nb', '%_', '!0020', '~', '日本語'.repeat(40), '🙂', '\uffff']

/** An append that brings one event, numbered as the revision is. */
function next(id: string, revision = 1, fields: Partial<StoredPlan> = {}, parts: string[] = []): Append {
  const plan = { id, revision, sequence: revision, owner: null, terms: [], key: null, body: {}, ...fields }
  return { plan, events: [{ sequence: revision }], parts }
}

async function listed(store: Store, terms: string[], limit = 1000, before?: string): Promise<string[]> {
  const { plans, damaged } = await store.list({ terms, limit, before })
  assert.deepEqual(damaged, [])
  return plans.map(({ id }) => id)
}

async function found(store: Store, kind: 'plan' | 'part', fragment: string, limit = 10): Promise<string[]> {
  return (await store.findIds(kind, fragment, limit)).map(({ id, planId }) => `${id} in ${planId}`).sort()
}

const PLANS: Record<string, Check> = {
  async 'a plan and its events come back as they were given, to a later handle too'(store, open) {
    const { plan } = next('A', 1, { owner: store.self, terms: ['z', 'a'], key: 'k', body: [ODD_TEXTS, null, 1.5] })
    const events = [{ sequence: 1, text: ODD_TEXTS }]
    assert.equal(await store.read('A'), undefined)
    assert.deepEqual(await store.events('A', 0, 10), [])
    assert.equal(await store.append({ plan, events }), true)
    await store.close()
    assert.deepEqual(await open().read('A'), plan)
    assert.deepEqual(await open().events('A', 0, 10), events)
  },
  async 'an append that is not the next revision writes nothing'(store) {
    assert.equal(await store.append(next('A', 2)), false)
    await store.append(next('A'))
    for (const revision of [1, 3]) assert.equal(await store.append(next('A', revision, { terms: ['t'] }, ['P'])), false)
    assert.deepEqual(await store.read('A'), next('A').plan)
    assert.deepEqual(await store.events('A', 0, 10), [{ sequence: 1 }])
    assert.deepEqual([await listed(store, ['t']), await found(store, 'part', 'P')], [[], []])
  },
  async 'of rival appends, exactly one wins'(store, open) {
    const other = open()
    for (const revision of [1, 2]) {
      const rivals = [store, other, store, other].map((handle, body) => handle.append(next('A', revision, { body })))
      const won = await Promise.all(rivals)
      assert.equal(won.filter(Boolean).length, 1)
      assert.equal((await other.read('A'))?.body, won.indexOf(true))
    }
  },
  async 'events are paged in order, and an append may bring none'(store) {
    const events = Array.from({ length: 300 }, (_, index) => ({ sequence: index + 1 }))
    await store.append({ plan: next('A', 1, { sequence: 300 }).plan, events })
    await store.append(next('AB'))
    assert.equal(await store.append({ plan: next('A', 2, { sequence: 300 }).plan, events: [] }), true)
    assert.deepEqual(await store.events('A', 0, 1000), events)
    assert.deepEqual(await store.events('A', 8, 3), events.slice(8, 11))
    assert.deepEqual(await store.events('A', 300, 3), [])
    const bounded = await store.events('A', 8, 100, 1)
    assert.deepEqual(bounded, events.slice(8, 8 + Math.max(1, bounded.length)))
  },
  async 'a gap in the events, or a changed key, is refused'(store) {
    await store.append(next('A'))
    const gaps = [{ sequence: 3 }, { sequence: 2 }].map((end) => ({ ...next('A', 2, end), events: [{ sequence: 3 }] }))
    for (const append of [...gaps, next('A', 2, { key: 'k' })]) {
      await assert.rejects(store.append(append), { name: 'PlanchartError', code: 'INVALID_INPUT' })
    }
    assert.deepEqual(await store.read('A'), next('A').plan)
  },
  async 'no two plans get the same key'(store, open) {
    const rivals = [store, store, open()].map((handle, index) => handle.append(next(`P${index}`, 1, { key: 'k' })))
    const won = await Promise.all(rivals)
    assert.deepEqual(await listed(store, []), [`P${won.indexOf(true)}`])
    assert.equal(await store.findKey('k'), `P${won.indexOf(true)}`)
    assert.equal(await store.findKey('other'), undefined)
  },
  async 'removing a plan takes all of it, and nothing of its neighbour'(store) {
    await store.append(next('A', 1, { terms: ['t'], key: 'k' }, ['P1']))
    await store.append(next('A', 2, { terms: ['t', 'u'], key: 'k' }, ['P2']))
    await store.append(next('AB', 1, { terms: ['t'] }, ['P3']))
    await store.remove('A')
    await store.remove('never there')
    assert.deepEqual([await store.read('A'), await store.findKey('k')], [undefined, undefined])
    assert.deepEqual([await listed(store, ['t']), await listed(store, ['u'])], [['AB'], []])
    assert.deepEqual([await found(store, 'plan', 'A'), await found(store, 'part', 'P')], [['AB in AB'], ['P3 in AB']])
    assert.equal(await store.append(next('A', 1, { key: 'k' })), true)
    for (const id of ['A', 'AB']) assert.deepEqual(await store.events(id, 0, 10), [{ sequence: 1 }])
    assert.deepEqual(await store.verify(), [])
  },
}

const SEARCHES: Record<string, Check> = {
  async 'a list has the plans with all its terms, highest id first, in pages'(store) {
    const numbers = Array.from({ length: 600 }, (_, index) => 1599 - index)
    const termsOf = (number: number): string[] => [2, 3, 97].filter((by) => number % by === 0).map(String)
    await Promise.all(numbers.map((number) => store.append(next(`${number}`, 1, { terms: termsOf(number) }))))
    for (const terms of [[], ['2'], ['2', '3'], ['2', '97', '3'], ['2', '2'], ['2', 'none']]) {
      const all = numbers.filter((number) => terms.every((term) => termsOf(number).includes(term))).map(String)
      assert.deepEqual(await listed(store, terms), all)
      assert.deepEqual(await listed(store, terms, 3), all.slice(0, 3))
      assert.deepEqual(await listed(store, terms, 3, all[0]), all.slice(1, 4))
    }
  },
  async 'a list follows the latest terms'(store) {
    await store.append(next('A', 1, { terms: ['kept', 'old'] }))
    await store.append(next('A', 2, { terms: ['kept', 'new'] }))
    assert.deepEqual([await listed(store, ['old']), await listed(store, ['kept', 'new'])], [[], ['A']])
  },
  async 'terms and keys may be any text'(store) {
    for (const [index, text] of ODD_TEXTS.entries())
      await store.append(next(`P${index}`, 1, { terms: [text], key: text }))
    for (const [index, text] of ODD_TEXTS.entries()) {
      assert.deepEqual([await listed(store, [text]), await store.findKey(text)], [[`P${index}`], `P${index}`])
    }
  },
  async 'ids are found by either end, once each'(store) {
    for (const id of ['AB1', '2AB', 'ABAB', '3AB3']) await store.append(next(id, 1, {}, [`X${id}Y`]))
    assert.deepEqual(await found(store, 'plan', 'AB'), ['2AB in 2AB', 'AB1 in AB1', 'ABAB in ABAB'])
    assert.equal((await found(store, 'plan', 'AB', 2)).length, 2)
    assert.deepEqual(await found(store, 'part', 'X2'), ['X2ABY in 2AB'])
    assert.deepEqual(await found(store, 'part', 'B1Y'), ['XAB1Y in AB1'])
    assert.deepEqual([await found(store, 'plan', 'X'), await found(store, 'part', 'AB')], [[], []])
  },
}

const DOCUMENTS: Record<string, Check> = {
  async 'documents are listed by collection and prefix, in key order'(store) {
    for (const key of ['b', 'ab', 'a']) await store.putDocument('c', key, { key })
    for (const key of ODD_TEXTS) await store.putDocument('cc', key, key)
    const values = async (prefix?: string): Promise<unknown[]> =>
      (await store.listDocuments('c', prefix)).map(({ value }) => value)
    assert.deepEqual(await values(), [{ key: 'a' }, { key: 'ab' }, { key: 'b' }])
    assert.deepEqual(await values('a'), [{ key: 'a' }, { key: 'ab' }])
    assert.deepEqual(await store.listDocuments('c', 'b'), [await store.getDocument('c', 'b')])
    assert.deepEqual((await store.listDocuments('cc')).map(({ key }) => key).sort(), ODD_TEXTS.toSorted())
    assert.deepEqual(await store.verify(), [])
  },
  async 'a version is never used twice, and only undefined deletes'(store) {
    const versions = new Set<string | undefined>()
    for (const value of [null, null, undefined, null]) {
      assert.equal(await store.putDocument('c', 'k', value), true)
      const document = await store.getDocument('c', 'k')
      assert.equal(document?.value, value)
      versions.add(document?.version)
    }
    assert.equal(versions.size, 4)
  },
  async 'a document is written or deleted only at the expected version'(store, open) {
    const won = await Promise.all(
      [store, store, open()].map((handle, index) => handle.putDocument('c', 'k', index, null)),
    )
    assert.equal(won.filter(Boolean).length, 1)
    const first = await store.getDocument('c', 'k')
    assert.equal(first?.value, won.indexOf(true))
    assert.equal(await store.putDocument('c', 'k', 'second', first.version), true)
    for (const value of ['third', undefined])
      assert.equal(await store.putDocument('c', 'k', value, first.version), false)
    const second = await store.getDocument('c', 'k')
    assert.equal(second?.value, 'second')
    assert.equal(await store.putDocument('c', 'k', undefined, second.version), true)
    assert.equal(await store.putDocument('c', 'k', 'again', second.version), false)
  },
}

const HANDLES: Record<string, Check> = {
  async 'a handle is alive until it closes, and an owner from elsewhere is not'(store, open) {
    const other = open()
    const owner = other.self
    assert.notEqual(owner.token, store.self.token)
    assert.equal(owner.pid, process.pid)
    await other.append(next('A', 1, { owner }))
    assert.deepEqual([await store.isAlive(owner), await store.isAlive(store.self)], [true, true])
    assert.equal(
      await store.isAlive({ token: 'gone', pid: process.pid, host: 'elsewhere', started: 'long ago' }),
      false,
    )
    await other.close()
    assert.equal(await store.isAlive(owner), false)
  },
  async 'a subscriber hears what other handles write, until it ends'(store, open) {
    const other = open()
    const [changes, afterEnd]: [Change[], Change[]] = [[], []]
    const hears = async (change: Change): Promise<void> => {
      for (let tries = 0; changes.length === 0 && tries < 500; tries++) await sleep(10)
      assert.deepEqual(changes.splice(0), [change])
    }
    await other.append(next('before'))
    store.subscribe((change) => changes.push(change))
    store.subscribe((change) => afterEnd.push(change))()
    await store.append(next('own'))
    await other.append(next('A'))
    await hears({ kind: 'plan', id: 'A' })
    await other.putDocument('c', 'k', 1)
    await hears({ kind: 'document', collection: 'c', key: 'k' })
    await other.remove('A')
    await hears({ kind: 'plan', id: 'A' })
    assert.deepEqual(afterEnd, [])
  },
  async 'closing waits for calls in flight, and refuses later ones'(store, open) {
    let written = false
    const writing = store.append(next('A')).then((result) => (written = result))
    await store.close()
    assert.equal(written, true)
    await writing
    for (const call of [store.read('A'), store.append(next('B')), store.putDocument('c', 'k', 1), store.verify()]) {
      await assert.rejects(call, { name: 'PlanchartError', code: 'CLOSED' })
    }
    assert.deepEqual(await listed(open(), []), ['A'])
  },
}
