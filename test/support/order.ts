import { BaseSequencer, type TestSpecification } from 'vitest/node'

const SLOW = /\/test\/(graph|crashes|processes|simulator)\//

/** A slow file that starts last leaves the other worker idle, and a fresh clone has no timings to sort by. */
export class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const isSlow = ({ moduleId }: TestSpecification) => Number(SLOW.test(moduleId))
    return (await super.sort(files)).sort((a, b) => isSlow(b) - isSlow(a))
  }
}
