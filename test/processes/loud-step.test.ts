import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { at, steps } from '../support/world.ts'
import { Site } from './site.ts'

const MIB = 1024 * 1024

test.runIf(process.platform === 'linux')(
  'a step that prints a gigabyte costs neither that much memory nor that much disk',
  { timeout: 240_000 },
  async () => {
    const site = new Site({ git: false })
    const loud = `yes "$(printf '%0999d' 0)" | head -c ${1024 * MIB}`
    const peak = 'grep VmHWM /proc/$PPID/status > $NOTES'
    const plan = await site.plan(site.open(), { steps: steps(loud, peak) }, { projects: [] })
    expect(at(JSON.parse((await site.host({ planId: plan.id, method: 'execute' }).done).stdout))).toBe(
      'execute/complete',
    )

    const files = readdirSync(join(site.dataDir, 'logs'), { recursive: true, encoding: 'utf8' })
    const stored = files.reduce((sum, file) => sum + statSync(join(site.dataDir, 'logs', file)).size, 0)
    expect(stored).toBeLessThan(80 * MIB)
    expect(Number(/\d+/.exec(String(site.noted()))) * 1024).toBeLessThan(400 * MIB)
  },
)
