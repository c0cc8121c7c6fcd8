import { mkdir, rm, writeFile } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'
import { InvalidArgumentError } from 'commander'
import { ulid } from 'ulid'
import { detectActor, PlanchartError, type PlanHandle, type ProjectConfig, type UseOptions } from '../../index.ts'
import { flag, repeated } from './flags.ts'
import { warnOfKept } from './lookups.ts'
import { bold, dim, type Text } from './render/text.ts'
import type { Session } from './session.ts'

export interface PromptFlags {
  prompt?: string
  actor?: string
  check?: string[]
  setup?: string
  maxCost?: number
}

const MAX_SUBJECT_LENGTH = 72

const NO_ACTOR = `There is no model or agent to give the prompt to. Do one of these:
- set ANTHROPIC_API_KEY or OPENAI_API_KEY
- install Claude Code, Codex, Gemini CLI or aider, so that it is on the PATH
- for a local model, set OPENAI_BASE_URL (such as http://localhost:11434/v1) and add --actor openai/<model>`

export const promptFlags = [
  flag('--prompt <text>', 'say what you need, in place of an action file'),
  flag('--actor <name>', 'who plans and does it (default: a model whose key is set, or an agent CLI on the PATH)'),
  repeated('--check <command>', 'a command that must succeed at the end; the actor mends what fails'),
  flag('--setup <command>', 'a command to run first in the sandbox, such as "npm ci"'),
  flag('--max-cost <amount>', 'stop when this much has been spent').argParser((value) => {
    if (/^\d*\.?\d+$/.test(value) && Number(value) > 0) return Number(value)
    throw new InvalidArgumentError('It must be a number above zero.')
  }),
]

/** The first sentence, cut at a word if it is too long for a commit's subject. */
function subjectOf(prompt: string): string {
  const [sentence = ''] = prompt.trim().split(/[\r\n]|(?<=[.!?])\s+(?=\p{Lu})/u)
  const letters = Array.from(sentence.replace(/^[#*\s-]+(?=\S)|[.:\s]+$/g, '').replaceAll(/\s+/g, ' '))
  if (letters.length <= MAX_SUBJECT_LENGTH) return letters.join('')
  return `${letters
    .slice(0, MAX_SUBJECT_LENGTH - 1)
    .join('')
    .replace(/,? \S*$/, '')}…`
}

function actionOf(name: string, actor: string, flags: PromptFlags, config: ProjectConfig | null): object {
  const { prompt = '', check = config?.checks ?? [], setup = config?.setup, maxCost } = flags
  // Each is named for its command, since the name is what progress shows and what the actor is told has failed.
  const oneLine = (run: string): string => run.trim().replaceAll(/\s+/g, ' ')
  const named = check.map((run) => (typeof run === 'string' ? { name: oneLine(run), run } : run))
  const validations = [...new Map(named.map((validation) => [validation.name, validation])).values()]
  const commands = validations.flatMap(({ run, mode }) => (run && mode !== 'informational' ? oneLine(run) : []))
  return {
    name,
    description: subjectOf(prompt),
    long_description: prompt,
    definition_of_done: commands.map((command) => `This command succeeds: ${command}`).join('\n') || undefined,
    strategy_actor: actor,
    execution_actor: actor,
    setup,
    confine: config?.confine,
    validations,
    budget: maxCost === undefined ? undefined : { max_cost: maxCost },
  }
}

async function chooseActor(session: Session, given: string | undefined): Promise<{ name: string; reason?: string }> {
  const chosen = given === undefined ? detectActor() : { name: given }
  if (!chosen) throw new PlanchartError('INVALID_INPUT', NO_ACTOR)
  const { name } = await (await session.runtime()).actors.get(chosen.name)
  return { ...chosen, name }
}

export function refuseBlanks(flags: Record<string, (string | undefined)[] | undefined>): void {
  const [blank] = Object.entries(flags).find(([, given]) => given?.some((text) => text?.trim() === '')) ?? []
  if (blank) throw new PlanchartError('INVALID_INPUT', `--${blank} must not be empty`)
}

/** Commands are about to run that were not on the command line. */
export function sayConfig(config: ProjectConfig | null): Text {
  return config && dim(`With the settings in ${relative('.', config.file)}`)
}

/** Every prompt becomes an action file of its own, so it can be mended and reloaded like any other. */
export async function planForPrompt(
  session: Session,
  flags: PromptFlags,
  path: string | undefined,
  given: UseOptions,
): Promise<PlanHandle> {
  refuseBlanks({ prompt: [flags.prompt], check: flags.check, setup: [flags.setup] })
  const [{ actions, projects, plans, dataDir }, { stringify }] = await Promise.all([session.runtime(), import('yaml')])
  const config = await projects.config(path)
  const actor = await chooseActor(session, flags.actor ?? config?.actor)
  const options = { ...given, include: given.include ?? config?.include }
  const folder = { path: path ?? config?.root ?? '.', include: options.include }

  const id = ulid().toLowerCase()
  const [name, file] = [`prompt/${id}`, join(dataDir, 'prompts', `${id}.yaml`)]
  await mkdir(dirname(file), { recursive: true, mode: 0o700 })
  await writeFile(file, stringify(actionOf(name, actor.name, flags, config)), { flush: true })

  let isNeeded = false
  try {
    await plans.checkFile(file, folder, options)
    const project = await projects.at(folder.path)
    const use = (): Promise<PlanHandle> => plans.use(name, { ...options, projects: [project.name] })
    // The action is not registered yet, so only a plan that has the key can come of this.
    const keyed = await use().catch((error: PlanchartError) => {
      if (error.code !== 'NOT_FOUND') throw error
    })
    if (keyed) return await carriedOn(session, keyed, options)
    await actions.load(file)
    isNeeded = true
    session.stderr.print([
      ['Using ', bold(actor.name), actor.reason !== undefined && dim(`, since ${actor.reason}`)],
      sayConfig(config),
      dim(`To change the actor, a check or max_cost later, edit ${file} and retry with --reload`),
    ])
    return await use()
  } finally {
    if (!isNeeded) await rm(file, { force: true })
  }
}

async function carriedOn(session: Session, plan: PlanHandle, options: UseOptions): Promise<PlanHandle> {
  await warnOfKept(session, plan, options)
  const { name, file } = await (await session.runtime()).actions.get((await plan.status()).action)
  session.warn(`Plan ${plan.id} already has this key. It keeps its own prompt, checks and budget, from ${file ?? name}`)
  return plan
}
