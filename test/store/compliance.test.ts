import { describe, test } from 'vitest'
import { storeCompliance } from '../../store/compliance.ts'
import { levelStore } from '../../store/level/index.ts'
import { dataFolder } from './fixtures.ts'

describe.each([true, false])('LevelDB with thread: %s', (thread) => {
  const cases = storeCompliance(async () => {
    const dataDir = dataFolder()
    return () => levelStore(dataDir, { thread })
  })
  for (const each of cases) test(each.name, () => each.run())
})
