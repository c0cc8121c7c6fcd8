import { z } from 'zod'
import { COMMAND_POLICIES } from '../../machines/model/action.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import {
  type ModelSettings,
  OUTPUT_FORMATS,
  PROVIDERS,
  type RegisteredActor,
  type RegisteredCommand,
  type RegisteredModel,
  TOOLS,
} from '../../store/catalog/actor-types.ts'
import { builtinActor, IDLE_TIMEOUT_MS, isModelName } from '../../store/catalog/builtin-actors.ts'
import { converting, label, qualifiedName, report, timeout, withoutUndefined } from './fields.ts'
import { toJson } from './json.ts'

const MODEL_NAMES = 'anthropic/<model> or openai/<model>'

const common = {
  name: qualifiedName('actor').refine(
    (name) => !name.startsWith('builtin/') || builtinActor(name) !== undefined,
    'needs another namespace: builtin is reserved',
  ),
  description: z.string().optional(),
  timeout: timeout.optional(),
  version: z.union([label, z.number()]).transform(String).optional(),
}

const price = z.number().min(0)
const prices = z
  .strictObject({ input: price, output: price, cachedInput: price.optional(), cacheWrite: price.optional() })
  .optional()

const jsonValue = z.unknown().transform(converting((value) => toJson(value, LIMITS.actionFileBytes)))

export const modelSettings = {
  systemPrompt: z.string().optional(),
  tools: z.array(z.enum(TOOLS)).optional(),
  maxTurns: z.int().min(1).optional(),
  maxOutputTokens: z.int().min(1).optional(),
  contextWindow: z.int().min(1).optional(),
  temperature: z.number().min(0).optional(),
  providerOptions: z.record(z.string(), z.record(z.string(), jsonValue)).optional(),
  stream: z.boolean().optional(),
  prices,
}

/** Only the keys of `ModelSettings`. */
export function settingsIn(given: ModelSettings): ModelSettings {
  return Object.fromEntries(Object.entries(given).filter(([key]) => Object.hasOwn(modelSettings, key)))
}

export function checkWindow(settings: ModelSettings, context: z.RefinementCtx): void {
  const { maxOutputTokens = 0, contextWindow = Infinity } = settings
  if (maxOutputTokens < contextWindow) return
  report(context, { path: ['maxOutputTokens'], message: `must be less than the context window, ${contextWindow}` })
}

const llm = z.strictObject({
  ...common,
  type: z.literal('llm'),
  model: label.optional(),
  provider: z.enum(PROVIDERS).optional(),
  api: z.enum(['responses', 'chat']).optional(),
  ...modelSettings,
})

/** Folds `provider` into `model`, and refuses the settings that this provider would pass over. */
function toModel(
  { provider: given, ...actor }: Omit<z.output<typeof llm>, 'timeout'>,
  context: z.RefinementCtx,
): RegisteredModel {
  const refuse = (path: string[], message: string): void => report(context, { path, message })
  const model = given && actor.model ? `${given}/${actor.model}` : (actor.model ?? actor.name)
  const [provider] = model.split('/')
  checkWindow(actor, context)
  if (given && given !== provider) refuse(['model'], 'is required beside "provider"')
  else if (!isModelName(model) || model.endsWith('/')) {
    refuse(['model'], actor.model ? `must be ${MODEL_NAMES}, or go with "provider"` : `is required, as ${MODEL_NAMES}`)
  } else {
    if (actor.api && provider !== 'openai') refuse(['api'], 'is only for the provider openai')
    for (const key of Object.keys(actor.providerOptions ?? {})) {
      if (key !== provider) refuse(['providerOptions', key], `would be ignored. Put the options under "${provider}"`)
    }
  }
  return { ...actor, model }
}

const agent = {
  argv: z
    .array(z.string().refine((word) => !word.includes('\0'), 'must not hold a NUL byte'))
    .min(1)
    .refine(([program]) => program !== '', 'must start with a program'),
  commands: z.enum(COMMAND_POLICIES).optional(),
  idleTimeout: timeout.optional(),
  allowRun: z.boolean().optional(),
  prices,
}

const command = z.strictObject({
  ...common,
  type: z.literal('command'),
  ...agent,
  promptVia: z.enum(['stdin', 'argument']).default('stdin'),
  output: z.enum(OUTPUT_FORMATS).default('text'),
})

const acp = z.strictObject({
  ...common,
  type: z.literal('acp'),
  ...agent,
  idleTimeout: timeout.default(IDLE_TIMEOUT_MS),
})

function commandProblems({ output, prices, commands }: RegisteredCommand): [string, string | false][] {
  const decidesItself = output === 'text' || output === 'aider'
  return [
    ['prices', output === 'text' && !!prices && 'needs an "output" that holds token counts, which text does not'],
    ['commands', decidesItself && !!commands && 'needs an "output" of claude-code, codex or gemini, or "type: acp"'],
    ['commands', output === 'codex' && commands === 'ask' && 'cannot be "ask" for `codex exec`. Use acp/codex'],
  ]
}

const module = z.strictObject({ ...common, type: z.literal('module'), path: label })

/** The one definition of a registered actor, for the library and for files alike. */
export const actorSchema: z.ZodType<RegisteredActor> = z
  .discriminatedUnion('type', [llm, command, acp, module])
  .transform(({ timeout: timeoutMs, ...fields }, context): RegisteredActor => {
    const idle = 'idleTimeout' in fields && { idleTimeout: undefined, idleTimeoutMs: fields.idleTimeout }
    const actor = withoutUndefined({ ...fields, ...idle, timeoutMs })
    for (const [key, message] of actor.type === 'command' ? commandProblems(actor) : []) {
      if (message) report(context, { path: [key], message })
    }
    return actor.type === 'llm' ? toModel(actor, context) : actor
  })
