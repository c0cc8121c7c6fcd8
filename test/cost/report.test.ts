import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { figure, type Result, ratio } from '../../scripts/bench/findings.ts'
import { publish } from '../../scripts/bench/report/publish.ts'
import { World } from '../support/world.ts'

const PAGE = readFileSync(join(import.meta.dirname, '../../docs/performance.md'), 'utf8')
const outsideMarkers = (page: string | null) => page?.split(/<!-- results:start -->[^]*<!-- results:end -->/)

function result(work: string, samples: number[], machine: string): Result {
  const figures = [figure('Planchart', 'steps/s', samples), figure('Peer', 'steps/s', [1000])]
  return { work, figures, targets: ratio('Speed', figures, { sense: '≥', bound: 2 }), machine }
}

test('publishing a row replaces that row, and keeps the other rows and the rest of the page', () => {
  const world = new World({ git: false })
  world.write('docs/performance.md', PAGE)
  world.write('scripts/bench/results.json', '{}')
  publish('concurrent', result('Many', [1500], 'a laptop'), world.project)
  publish('single', result('One', [10], 'a laptop'), world.project)
  publish('single', result('One', [9000, 2000, 3000, 900], 'a server'), world.project)

  const page = world.read('docs/performance.md')
  const unpadded = page?.replaceAll(/ +/g, ' ')
  expect(unpadded).toContain('| One | Speed | 2.5× |\n| Many | Speed | 1.5× |\n\n')
  expect(unpadded).toContain('| One | Planchart | 2,500 steps/s | 900–9,000 in 4 runs |')
  expect(unpadded).toContain('Measured on a server (`single`).\n\nMeasured on a laptop (`concurrent`).')
  expect(outsideMarkers(page)).toEqual(outsideMarkers(PAGE))
  expect(world.read('docs/images/performance.svg')).toMatch(/2,500 steps\/s[^]*1,500 steps\/s/)
})
