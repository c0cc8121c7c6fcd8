import { cpSync } from 'node:fs'
import { type Figure, type Findings, figure, ratio } from '../findings.ts'
import type { Lab } from '../lab.ts'
import type { Chat, ChatReading } from '../probes/chat.ts'
import { quantity } from '../report/numbers.ts'

const FEW = 50

function copyOf(lab: Lab, { dataDir: original, turns }: Chat): Chat {
  const dataDir = lab.folder()
  cpSync(original, dataDir, { recursive: true })
  return { dataDir, turns }
}

export async function chat(lab: Lab): Promise<Findings> {
  const many = lab.scaled(5000, 2 * FEW)
  const chats = [FEW, many].map((turns) => ({ dataDir: lab.folder(), turns }))
  console.error(`Taking ${quantity(many)} turns, to make a long chat…`)
  for (const each of chats) await lab.probe('fillChat', each)

  const runs: ChatReading[][] = []
  while (runs.length < lab.settings.runs) {
    const copies = chats.map((each) => copyOf(lab, each))
    runs.push(await lab.probe('goOnChatting', copies))
  }
  const figuresOf = (key: keyof ChatReading, what: string): Figure[] =>
    chats.map(({ turns }, index) => {
      const times = runs.map((readings) => Number(readings[index]?.[key]))
      return figure(`${what}, after ${quantity(turns)} turns`, 'ms', times)
    })
  const typical = figuresOf('typicalMs', 'A turn')
  return {
    work: `A chat of ${FEW} → ${quantity(many)} turns`,
    // The short chat's first turn also loads the code.
    figures: [...typical, ...figuresOf('firstMs', "A new runtime's first turn").slice(1)],
    targets: ratio('A turn: time, long over short', typical.toReversed(), { sense: '≤', bound: 1.2 }),
  }
}
