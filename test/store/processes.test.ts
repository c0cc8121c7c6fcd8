import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { pidExists, processStart } from '../../store/processes.ts'

const { platform } = process
afterEach(() => void Object.defineProperty(process, 'platform', { value: platform }))

describe.each([...new Set([platform, 'darwin'])])('the way of %s', (value) => {
  test('a process keeps its mark while it lives, and has none afterwards', async () => {
    const child = spawn('sleep', ['60'])
    onTestFinished(() => void child.kill())
    Object.defineProperty(process, 'platform', { value })
    const mark = processStart(child.pid!)
    expect(mark).toMatch(/\d/)
    expect([processStart(child.pid!), pidExists(child.pid!)]).toEqual([mark, true])
    child.kill()
    await once(child, 'exit')
    expect([processStart(child.pid!), pidExists(child.pid!)]).toEqual([undefined, false])
  })

  test('a zombie has no mark', async () => {
    const parent = spawn('sh', ['-c', 'sleep 0.2 & echo $!; exec sleep 60'])
    onTestFinished(() => void parent.kill())
    const pid = Number(String(await once(parent.stdout, 'data')))
    Object.defineProperty(process, 'platform', { value })
    await vi.waitFor(() => expect(processStart(pid)).toBeUndefined(), 10_000)
    expect(pidExists(pid)).toBe(true)
  })
})

test.each([0, -1, Number.NaN])('%d is no process', (pid) => {
  expect([processStart(pid), pidExists(pid)]).toEqual([undefined, false])
})
