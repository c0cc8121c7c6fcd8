import { chmodSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { COMMIT_FILES, read, world, write } from './world.ts'

/** Names, in the `.git` of the current folder, a program for every occasion that git has. It notes each run. */
function settings(w) {
  write(w.root, { program: `#!/bin/sh\necho "$@" >> ${w.root}/ran\ncat\n` })
  const program = join(w.root, 'program')
  chmodSync(program, 0o755)
  const named = ['filter.x.clean', 'filter.x.smudge', 'core.fsmonitor', 'remote.x.uploadpack', 'diff.x.textconv']
  return `
    ${named.map((key) => `git config ${key} "${program} ${key}"`).join('\n')}
    git config remote.x.url ${w.path}; git config remote.x.promisor true
    mkdir -p .git/hooks .git/info
    for hook in post-index-change reference-transaction post-checkout; do cp ${program} .git/hooks/$hook; done
    echo '* filter=x diff=x' > .git/info/attributes`
}

test("what a step sets in the sandbox's .git starts no program at a checkpoint, a restore or an apply", async () => {
  const w = world()
  const plan = await w.start()
  const first = await plan.step(`
    echo draft > new.txt; git add new.txt; git commit -qm draft; echo new > new.txt
    git rev-parse HEAD:new.txt > .git/lost
    ${settings(w)}`)
  // An object that is missing would be fetched, and a file as new as the index would be read through its filter.
  await plan.step(`touch a.txt; echo more > more.txt; rm -f .git/objects/$(sed 's|..|&/|' .git/lost)`)
  await plan.restore(first)
  await plan.step(`${settings(w)}; echo kept > kept.log; touch b.txt`)
  // On a new base, as after a sync, the index is written anew.
  const last = await plan.step('touch -t 209901010000 a.txt')
  await plan.checkout.restore({ ...last, base: last.commit })
  await plan.apply()

  expect([w.read('new.txt'), read(w.root, 'ran')]).toEqual(['new\n', null])
})

test("nor does what it sets in a submodule's, whose edits are still noticed", async () => {
  const w = world(`
    mkdir ../lib; (cd ../lib; echo one > lib.txt; ${COMMIT_FILES})
    ${COMMIT_FILES}; git submodule -q add ../lib lib; git commit -qm lib`)
  const plan = await w.start()

  const first = await plan.step(`echo new > new.txt; cd lib; ${settings(w)}; touch -d '1 hour ago' lib.txt`)
  await expect(plan.step('echo two > lib/lib.txt')).rejects.toThrow('changes inside a submodule: lib')
  await plan.restore(first)

  expect([plan.read('lib/lib.txt'), read(w.root, 'ran')]).toEqual(['one\n', null])
})

test("an index that a step has made a link to the project's is not written through", async () => {
  const w = world(`${COMMIT_FILES}; echo forced > forced.log; git add -f forced.log`)
  const plan = await w.start()
  const index = () => readFileSync(join(w.path, '.git/index'))
  const before = index()

  await plan.step(`echo new > new.txt; ln -sf ${w.path}/.git/index .git/index`)

  expect(index()).toEqual(before)
  expect(plan.sh('test -L .git/index || git status --short')).toBe('?? new.txt')
})
