import { chmodSync } from 'node:fs'
import { join } from 'node:path'
import { PassThrough } from 'node:stream'
import { expect, test } from 'vitest'
import { main } from '../../scripts/cli/main.ts'
import { World } from '../support/world.ts'
import { applied, executed } from './support.ts'

async function planchart(dataDir: string, ...argv: string[]) {
  const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), new PassThrough()]
  let out = ''
  for (const stream of [stdout, stderr]) stream.on('data', (chunk) => (out += chunk))
  const ignore = () => {}
  const io = { stdin, stdout, stderr, env: {}, on: ignore, off: ignore, exit: ignore }
  return { code: await main([...argv, '--data-dir', dataDir], io), out }
}

const saying = (text: string, code = 0) => ({ code, out: expect.stringContaining(text) })

test('doctor exits 0 whatever it finds, and warns', async () => {
  const { dataDir } = new World({ git: false })
  expect(await planchart(dataDir, 'doctor')).toEqual(saying('All is well'))
  chmodSync(dataDir, 0o750)
  expect(await planchart(dataDir, 'doctor')).toEqual(saying(`Next: chmod 700 ${dataDir}`))
  expect(JSON.parse((await planchart(dataDir, 'doctor', '--format', 'json')).out)).toMatchObject({
    status: 'warn',
    exit_code: 0,
    data: { plans_checked: 0, findings: [{ check: 'folder', plan_id: null }] },
  })
})

test('export, import and gc say what they did', async () => {
  const world = new World()
  const runtime = world.open()
  const [done, dropped] = [await applied(world, runtime), await executed(world, runtime, 'echo a > a')]
  await dropped.cancel()
  const [file, there] = [join(world.root, 'plans'), join(world.root, 'other-data')]

  expect(await planchart(world.dataDir, 'export', '--out', file, '--plan', done.id)).toEqual(saying('Exported 1 plan'))
  expect(await planchart(there, 'import', file)).toEqual(saying(`${done.id}  apply/applied  local/job`))
  await planchart(world.dataDir, 'export', '--out', file)
  const again = await planchart(there, 'import', file, '--project', `app=${world.project}`)
  expect(again).toEqual(saying('Imported 1 plan; 1 plan already here'))

  expect(await planchart(there, 'gc', '--older-than', '7')).toEqual(saying('--older-than must be a number', 2))
  expect(await planchart(there, 'gc', '--older-than', '0s', '--dry-run')).toEqual(saying(`Kept: Plan ${dropped.id}`))
  expect(await planchart(there, 'gc', '--plan', dropped.id)).toEqual(saying('never applied', 4))
  expect(await planchart(there, 'gc', '--plan', dropped.id, '--include-unapplied')).toEqual(saying('Removed 1 plan'))
})
