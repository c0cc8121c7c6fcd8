import { builtinAgents } from '../../store/catalog/builtin-actors.ts'
import { findProgram } from '../processes/find-program.ts'

const MODELS = [
  ['ANTHROPIC_API_KEY', 'anthropic/claude-sonnet-5-5'],
  ['OPENAI_API_KEY', 'openai/gpt-5.5'],
] as const

/**
 * An actor that needs no set-up here: a model whose key is set, or else an agent CLI that is on the PATH.
 * Which model stands for a key may change in any release.
 *
 * @example detectActor() // { name: 'builtin/codex', reason: 'codex is on the PATH' }
 */
export function detectActor(): { name: string; reason: string } | undefined {
  const { env } = process
  const model = MODELS.find(([variable]) => env[variable]?.trim())
  if (model) return { name: model[1], reason: `${model[0]} is set` }
  const agent = builtinAgents().find(({ argv: [program = ''] }) => findProgram(program, env))
  return agent && { name: agent.name, reason: `${agent.argv[0]} is on the PATH` }
}
