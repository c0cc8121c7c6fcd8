import { cpSync } from 'node:fs'
import { type Figure, type Findings, figure, ratio } from '../findings.ts'
import type { Lab } from '../lab.ts'
import type { ChatReading } from '../probes/chat.ts'
import { quantity } from '../report/numbers.ts'

const FEW = 50

export async function chat(lab: Lab): Promise<Findings> {
  const many = lab.scaled(5000, 2 * FEW)
  const chats = [FEW, many].map((turns) => ({ dataDir: lab.folder(), turns }))
  console.error(`Taking ${quantity(many)} turns, to make a long chat…`)
  for (const each of chats) await lab.probe('fillChat', each)

  const tallies = await lab.interleave(chats, ({ dataDir: original, turns }) => {
    const dataDir = lab.folder()
    cpSync(original, dataDir, { recursive: true })
    return lab.probe('goOnChatting', { dataDir, turns })
  })
  const figuresOf = (key: keyof ChatReading, what: string): Figure[] =>
    tallies.map(({ contender, samples }) => {
      const times = samples.map((sample) => sample[key])
      return figure(`${what}, after ${quantity(contender.turns)} turns`, 'ms', times)
    })
  const typical = figuresOf('typicalMs', 'A turn')
  return {
    work: `A chat of ${FEW} → ${quantity(many)} turns`,
    figures: [...typical, ...figuresOf('firstMs', "A new process's first turn")],
    targets: ratio('A turn: time, long over short', typical.toReversed(), { sense: '≤', bound: 1.2 }),
  }
}
