import { spawnSync } from 'node:child_process'
import { describe, expect, test } from 'vitest'
import { at, steps, until } from '../support/world.ts'
import { BIN } from './built.ts'
import { Site, WAITS } from './site.ts'

/** A pid namespace of its own, all of which dies with the process that the test started. */
const CONTAINER = ['unshare', '--map-root-user', '--pid', '--fork', '--mount-proc', '--kill-child']
const hasContainers = spawnSync(CONTAINER[0]!, [...CONTAINER.slice(1), 'true']).status === 0

function cliIn(site: Site, place: string[], ...args: string[]) {
  return site.start(...place, process.execPath, BIN, ...args, '--format', 'json')
}

describe.runIf(hasContainers)('in pid namespaces that cannot see each other', () => {
  test.each([
    ['another container', CONTAINER],
    ['the host', []],
  ])('a container leaves alone a plan that runs in %s', async (_, place) => {
    const site = new Site({ git: false })
    const action = { steps: steps(`echo ran >> $NOTES; ${WAITS}`) }
    const plan = await site.plan(site.open(), action, { projects: [] })
    const owner = cliIn(site, place, 'plan', 'execute', plan.id)
    await until(() => site.noted().length > 0)

    expect((await cliIn(site, CONTAINER, 'plan', 'resume', plan.id).done).stdout).toContain('PLAN_OWNED')
    expect(at(await plan.status())).toBe('execute/processing')
    site.release()
    expect([(await owner.done).code, site.noted(), (await plan.errors()).errors]).toEqual([0, ['ran'], []])
  })

  test('a container takes up the plan of one that was killed', async () => {
    const site = new Site({ git: false })
    const plan = await site.plan(site.open(), { steps: steps(`echo ran >> $NOTES; ${WAITS}`) }, { projects: [] })
    const owner = cliIn(site, CONTAINER, 'plan', 'execute', plan.id)
    await until(() => site.noted().length > 0)
    await owner.kill()
    await until(async () => (await plan.status()).state === 'errored')

    site.release()
    expect((await cliIn(site, CONTAINER, 'plan', 'resume', plan.id).done).code).toBe(0)
  })

  test('containers take turns to apply to one project', async () => {
    const site = new Site()
    const runtime = site.open()
    const ids: string[] = []
    while (ids.length < 2) ids.push((await site.plan(runtime, { steps: steps('echo x > $PLAN_ID') })).id)
    for (const verb of [['execute'], ['apply', '--yes']]) {
      const results = await Promise.all(ids.map((id) => cliIn(site, CONTAINER, 'plan', ...verb, id).done))
      expect(results).toMatchObject([{ code: 0 }, { code: 0 }])
    }
    expect([site.git('ls-files').split('\n'), site.git('status', '--short')]).toEqual([[...ids, 'README.md'], ''])
  })
})
