import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { launch, PACKAGE } from '../processes/built.ts'
import { readFiles } from '../simulator/files.ts'
import { onFreshGround } from './ground.ts'

/** Has several processes each execute and apply some plans, all on one data folder and one repository. */
export function crowd(processes: number, plansEach: number) {
  return onFreshGround(async ({ runtime, env, git, project, notes }) => {
    const run = 'echo $PLAN_ID >> "$NOTES" && echo done > $PLAN_ID'
    await runtime.actions.create({ name: 'job', steps: [{ name: 'only', run }] })
    const argv = [process.execPath, join(PACKAGE, 'test/soak/member.mjs'), String(plansEach)]
    const ends = await Promise.all(Array.from({ length: processes }, () => launch(argv, env).done))
    for (const { code, stderr } of ends) assert.deepEqual({ code, stderr }, { code: 0, stderr: '' })

    const ids = (await runtime.plans.list({ state: 'applied' })).plans.map(({ planId }) => planId).sort()
    assert.equal(ids.length, processes * plansEach)
    assert.deepEqual(readFileSync(notes, 'utf8').trimEnd().split('\n').sort(), ids, 'each step must run once')
    assert.deepEqual(Object.keys(readFiles(project)).sort(), [...ids, 'README.md'])
    assert.deepEqual([git('rev-list', '--count', 'HEAD'), git('status', '--porcelain')], [String(ids.length + 1), ''])
    return { processes, 'plans applied': ids.length }
  })
}
