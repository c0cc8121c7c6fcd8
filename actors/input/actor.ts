import { z } from 'zod'
import { OUTPUT_FORMATS, type RegisteredActor, TOOLS } from '../../store/catalog/actor-types.ts'
import { builtinActor, isModelName } from '../../store/catalog/builtin-actors.ts'
import { label, qualifiedName, report, timeout, withoutUndefined } from './fields.ts'

const MODEL_NAMES = 'anthropic/<model> or openai/<model>'

const common = {
  name: qualifiedName('actor').refine(
    (name) => !name.startsWith('builtin/') || builtinActor(name) !== undefined,
    'needs another namespace: builtin is reserved',
  ),
  timeout: timeout.optional(),
}

const prices = z.strictObject({ input: z.number().min(0), output: z.number().min(0) }).optional()

export const modelSettings = {
  systemPrompt: z.string().optional(),
  tools: z.array(z.enum(TOOLS)).optional(),
  maxTurns: z.int().min(1).optional(),
  prices,
}

const llm = z.strictObject({
  ...common,
  type: z.literal('llm'),
  model: label.refine((model) => isModelName(model) && !model.endsWith('/'), `must be ${MODEL_NAMES}`).optional(),
  ...modelSettings,
})

const command = z.strictObject({
  ...common,
  type: z.literal('command'),
  argv: z
    .array(z.string().refine((word) => !word.includes('\0'), 'must not hold a NUL byte'))
    .min(1)
    .refine(([program]) => program !== '', 'must start with a program'),
  promptVia: z.enum(['stdin', 'argument']).default('stdin'),
  output: z.enum(OUTPUT_FORMATS).default('text'),
  allowRun: z.boolean().optional(),
  prices,
})

const module = z.strictObject({ ...common, type: z.literal('module'), path: label })

/** The one definition of a registered actor, for the library and for files alike. */
export const actorSchema: z.ZodType<RegisteredActor> = z
  .discriminatedUnion('type', [llm, command, module])
  .transform(({ timeout: timeoutMs, ...fields }, context): RegisteredActor => {
    const actor = withoutUndefined({ ...fields, timeoutMs })
    if (actor.type === 'command' && actor.output === 'text' && actor.prices) {
      report(context, { path: ['prices'], message: 'needs an "output" that holds token counts, which text does not' })
    }
    if (actor.type !== 'llm') return actor
    const { model = actor.name } = actor
    if (!isModelName(model)) report(context, { path: ['model'], message: `is required, as ${MODEL_NAMES}` })
    return { ...actor, model }
  })
