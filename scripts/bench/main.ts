import { Command, InvalidArgumentError, Option } from 'commander'
import { Lab } from './lab.ts'
import { describeMachine } from './report/machine.ts'
import { publish } from './report/publish.ts'
import { terminalText } from './report/tables.ts'
import { DEFAULT_ROWS, ROW_NAMES, ROWS, type RowName } from './rows/index.ts'

interface Options {
  only: RowName[]
  runs: number
  scale: number
  peers: boolean
  write?: boolean
}

function numberThat(expected: string, fits: (value: number) => boolean): (text: string) => number {
  return (text) => {
    if (!fits(Number(text))) throw new InvalidArgumentError(`It must be ${expected}.`)
    return Number(text)
  }
}

const count = numberThat('a whole number above zero', (value) => Number.isInteger(value) && value > 0)
const fraction = numberThat('above 0, and at most 1', (value) => value > 0 && value <= 1)

const program = new Command('npm run bench --')
  .description('Measures Planchart against its targets. docs/performance.md explains how.')
  .addOption(new Option('--only <rows...>', 'the rows to run').choices(ROW_NAMES).default(DEFAULT_ROWS))
  .option('--runs <n>', 'how often to measure each contender', count, 3)
  .option('--scale <fraction>', 'shrink the work, to try the benchmark itself', fraction, 1)
  .option('--no-peers', 'neither install nor measure the peers')
  .option('--write', 'put the results in docs/performance.md')
  .parse()

const { only, write, ...settings } = program.opts<Options>()
if (write && settings.scale < 1) program.error('The targets are for the whole work, so --write takes no --scale.')

const lab = new Lab(settings)
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => lab.abort())
try {
  for (const name of only) {
    const findings = await ROWS[name](lab)
    const result = { ...findings, machine: describeMachine(lab) }
    console.log(terminalText(name, result))
    if (write) publish(name, result)
  }
} catch (error) {
  if (!lab.signal.aborted) throw error
  process.exitCode = 130
} finally {
  await lab.close()
}
