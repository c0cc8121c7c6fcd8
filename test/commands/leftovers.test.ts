import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { ProcessGroups } from '../../actors/processes/index.ts'
import * as table from '../../store/processes.ts'
import { scratch } from './scratch.ts'

const isLinux = process.platform === 'linux'
const isAlive = (pid) => table.processStart(pid) !== undefined

/** Starts a group as an owner would have. The script prints the pids of what it starts. */
async function orphan(script = 'echo $$; exec sleep 300', env = {}) {
  const child = spawn('sh', ['-c', script], { detached: true, env: { PATH: process.env.PATH, ...env } })
  const [line] = await once(child.stdout, 'data')
  const pids = String(line).trim().split(' ').map(Number)
  onTestFinished(() => {
    for (const pid of pids.filter(isAlive)) process.kill(pid, 'SIGKILL')
  })
  return { child, group: child.pid, pids }
}

function setUp() {
  const dataDir = scratch()
  const groupsOf = (planId = 'P') => new ProcessGroups(dataDir, planId, { graceMs: 30 })
  return { groupsOf, marker: randomUUID(), folder: join(dataDir, 'run/groups') }
}

test('a noted group is ended, even if it ignores SIGTERM, and that of another plan is not', async () => {
  const { groupsOf, marker, folder } = setUp()
  const ours = await orphan('trap "" TERM; sleep 300 & echo $$ $!; wait')
  const theirs = await orphan()
  groupsOf().note(ours.group)
  groupsOf('PQ').note(theirs.group)
  await groupsOf().endLeftovers(marker)
  expect([...ours.pids, theirs.group].map(isAlive)).toEqual([false, false, true])
  expect(readdirSync(folder)).toEqual([`PQ.${theirs.group}`])
})

test('a pid that was given out again is left alone', async () => {
  const { groupsOf, marker, folder } = setUp()
  const { group } = await orphan()
  groupsOf().note(group)
  writeFileSync(join(folder, `P.${group}`), 'an earlier start')
  await groupsOf().endLeftovers(marker)
  expect([isAlive(group), readdirSync(folder)]).toEqual([true, []])
})

test.runIf(isLinux)('a process that was never noted is found by its exact marker', async () => {
  const { groupsOf, marker } = setUp()
  const envs = [{ PLANCHART_OWNER: marker }, { PLANCHART_OWNER: `${marker}2` }, { NOT_PLANCHART_OWNER: marker }]
  const started = await Promise.all(envs.map((env) => orphan(undefined, env)))
  await groupsOf().endLeftovers(marker)
  expect(started.map(({ group }) => isAlive(group))).toEqual([false, true, true])
})

test.runIf(isLinux)('a group whose leader has exited is ended whole if one member has the marker', async () => {
  const { groupsOf, marker } = setUp()
  const script = 'sleep 300 & first=$!; env -i sleep 300 & echo $first $!; read line'
  const { child, group, pids } = await orphan(script, { PLANCHART_OWNER: marker })
  groupsOf().note(group)
  child.stdin.end()
  await once(child, 'exit')
  await groupsOf().endLeftovers(marker)
  expect(pids.map(isAlive)).toEqual([false, false])
})

test('this process and its ancestors are spared, though they have the marker', async () => {
  const { groupsOf, marker } = setUp()
  const [parent, grandparent, other] = [await orphan(), await orphan(), await orphan()].map(({ group }) => group)
  // Stand-ins play the ancestors, so that a fault here cannot end the test runner.
  const rows = [
    { pid: process.pid, parent, group: parent },
    { pid: parent, parent: grandparent, group: parent },
    { pid: grandparent, parent: 0, group: grandparent },
    { pid: other, parent: grandparent, group: grandparent },
  ]
  onTestFinished(() => void vi.restoreAllMocks())
  vi.spyOn(table, 'listProcesses').mockImplementation(() => rows.filter(({ pid }) => isAlive(pid)))
  vi.spyOn(table, 'hasVariable').mockImplementation((pid) => pid !== process.pid)
  await groupsOf().endLeftovers(marker)
  expect([parent, grandparent, other].map(isAlive)).toEqual([true, true, false])
})

test.runIf(existsSync('/bin/ps'))('without /proc, ps finds the members of a noted group', async () => {
  const { platform } = process
  Object.defineProperty(process, 'platform', { value: 'darwin' })
  onTestFinished(() => void Object.defineProperty(process, 'platform', { value: platform }))
  const { groupsOf, marker } = setUp()
  const { group, pids } = await orphan('sleep 300 & echo $$ $!; wait')
  groupsOf().note(group)
  await groupsOf().endLeftovers(marker)
  expect(pids.map(isAlive)).toEqual([false, false])
})
