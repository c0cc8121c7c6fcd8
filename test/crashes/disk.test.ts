import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { BIN } from '../processes/built.ts'
import { Site } from '../processes/site.ts'
import { at, steps } from '../support/world.ts'

/** The CLI, unable to make any file longer than this many blocks of 512 bytes. It is what a full disk looks like. */
function cramped(site: Site, blocks: number, ...args: string[]) {
  return site.start('sh', '-c', `ulimit -f ${blocks}; exec "$@"`, 'sh', process.execPath, BIN, ...args).done
}

test('when the store runs out of room, what was acknowledged stays, and the plan goes on once there is some', async () => {
  const site = new Site({ git: false })
  const runtime = site.open()
  const plan = await site.plan(
    runtime,
    { steps: steps(...Array(24).fill('echo $PLAN_STEP >> $NOTES')) },
    { projects: [] },
  )
  expect(await cramped(site, 64, 'plan', 'execute', plan.id)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('has room'),
  })
  const started = site.noted()
  const { lastCompletedStep } = await plan.status()
  expect(started.length).toBeGreaterThan(1)
  expect([started.length - 2, started.length - 1]).toContain(lastCompletedStep)

  expect(await cramped(site, 0, 'plan', 'resume', plan.id)).toMatchObject({ code: 1 })
  expect(at(await plan.resume())).toBe('execute/complete')
  const rest = Array.from({ length: 23 - lastCompletedStep }, (_, index) => String(lastCompletedStep + 1 + index))
  expect([site.noted(), (await runtime.doctor()).findings]).toEqual([[...started, ...rest], []])
})

test('an apply that runs out of room leaves the project as it was', async () => {
  const site = new Site()
  const plan = await site.plan(site.open(), { steps: steps('echo new > README.md; head -c 2000000 /dev/zero > zeros') })
  await plan.execute()
  expect((await cramped(site, 2000, 'plan', 'apply', plan.id, '--yes')).code).toBe(1)
  expect([(await plan.status()).errorDetails?.errorCategory, site.git('status', '--porcelain')]).toEqual([
    'resource',
    '',
  ])
  expect([at(await plan.retry()), site.read('zeros')?.length]).toEqual(['apply/applied', 2_000_000])
})

test('a flipped byte is reported for its plan, the others work, and doctor says what is left', async () => {
  const site = new Site({ git: false })
  const runtime = site.open()
  const spoilt = await site.plan(runtime, { steps: steps('true') }, { projects: [] })
  const sound = await runtime.plans.use('job')
  await spoilt.updateErrorDetails({ needle: 'Qz7!kP2#vX9$' })
  await runtime.close()

  const journal = join(site.dataDir, 'journal')
  for (const file of readdirSync(journal).filter((name) => /\.(ldb|log)$/.test(name))) {
    writeFileSync(
      join(journal, file),
      readFileSync(join(journal, file), 'latin1').replaceAll('Qz7!kP2', 'Qz7!kP3'),
      'latin1',
    )
  }
  expect((await site.json(1, 'plan', 'status', spoilt.id)).said).toContain(`Plan ${spoilt.id} is damaged`)
  expect(at((await site.json(0, 'plan', 'execute', sound.id)).data)).toBe('execute/complete')
  const { data, said } = await site.json(0, 'plan', 'list')
  expect([data.plans.length, said]).toEqual([1, expect.stringContaining(spoilt.id)])
  expect((await site.cli('doctor').done).stdout).toContain('What is left')
})

test('a store of a newer release is refused, and left as it is', async () => {
  const site = new Site({ git: false })
  const runtime = site.open()
  const plan = await site.plan(runtime, { steps: steps('true') }, { projects: [] })
  await runtime.close()
  const journal = join(site.dataDir, 'journal')
  site.write('FORMAT', 'planchart journal 999\n', journal)
  const contents = () => readdirSync(journal).map((file) => [file, readFileSync(join(journal, file), 'latin1')])
  const before = contents()
  expect((await site.json(1, 'plan', 'execute', plan.id)).said).toContain('has format 999')
  expect(contents()).toEqual(before)
})
