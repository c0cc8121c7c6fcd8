import { fileSchema, type FileKind } from '../../../index.ts'
import type { CliCommand } from '../command.ts'
import { SCRIPTS } from '../completion/scripts.ts'

const completion: CliCommand = {
  usage: 'completion <shell> [words...]',
  summary: 'print the script that makes Tab work in bash, zsh or fish',
  choices: Object.keys(SCRIPTS),
  examples: ['completion bash', 'completion fish -- plan ret'],
  isQuick: true,
  async run(session, { shell, words }: { shell: keyof typeof SCRIPTS; words: string[] }) {
    if (words.length === 0) return { data: { shell, script: SCRIPTS[shell] }, show: () => [SCRIPTS[shell]] }
    const { complete } = await import('../completion/candidates.ts')
    const candidates = await complete(session, words)
    return { data: { candidates }, show: () => candidates.map(({ word, remark }) => `${word}\t${remark}`) }
  },
}

const schema: CliCommand = {
  usage: 'schema <kind>',
  summary: 'print the JSON Schema of an action file, an actor file or .planchart.yaml',
  choices: ['action', 'actor', 'config'] satisfies FileKind[],
  examples: ['schema action', 'schema config'],
  isQuick: true,
  async run(_session, { kind }: { kind: FileKind }) {
    const data = { schema: await fileSchema(kind) }
    return { data, show: () => [JSON.stringify(data.schema, null, 2)] }
  },
}

export const editors = [completion, schema]
