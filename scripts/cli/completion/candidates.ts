import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { createRuntime, PlanchartError, type Runtime } from '../../../index.ts'
import { GROUPS } from '../commands/index.ts'
import { LAST } from '../default-plan.ts'
import { brief } from '../render/words.ts'
import type { Session } from '../session.ts'
import { commandsAt, flagsAt, type Place, placeOf, verbOf } from './place.ts'

export interface Candidate {
  word: string
  remark: string
}

type Source = (runtime: Runtime, place: Place) => Promise<Candidate[]>

const MAX_PLANS = 20

function candidate(word: string, remark = ''): Candidate {
  return { word, remark }
}

/** This project's plans if any fits, and else those of all projects. */
const plans: Source = async (runtime, { typed }) => {
  if (!/^[\da-z]*$/i.test(typed)) return []
  const filter = { pattern: `^${typed}`, limit: MAX_PLANS }
  const near = (await runtime.plans.list({ ...filter, folder: process.cwd() })).plans
  const found = near.length > 0 ? near : (await runtime.plans.list(filter)).plans
  const ids = found.map(({ planId, state, title }) => candidate(planId, `${state}: ${title}`))
  return typed === '' ? ids : [...ids, candidate(LAST, 'the newest plan here')]
}

function planAt({ plans }: Runtime, { args: [id = LAST] }: Place): ReturnType<Runtime['plans']['get']> {
  return id === LAST ? plans.last() : plans.get(id)
}

/** By name where a checkpoint has one. Calls and leftovers have only their ids, and may be thousands. */
const checkpoints: Source = async (runtime, place) => {
  const { checkpoints: all } = await (await planAt(runtime, place)).checkpoints()
  const named = all.filter(({ kind, superseded }) => !superseded && ['base', 'step', 'manual'].includes(kind))
  return named.toReversed().map(({ kind, label }) => candidate(kind === 'base' ? kind : label, `${kind} checkpoint`))
}

const steps: Source = async (runtime, place) => {
  const names: Candidate[] = []
  for await (const { name } of (await planAt(runtime, place)).streamSteps()) names.push(candidate(name))
  return names
}

function registered(kind: 'actions' | 'actors' | 'projects' | 'automationProfiles'): Source {
  return async (runtime, { typed }) =>
    (await runtime[kind].list()).map(({ name }) => candidate(typed.includes('/') ? name : name.replace(/^local\//, '')))
}

/** By the name of an argument, or of a flag's value. */
const SOURCES: Record<string, Source | undefined> = {
  plan: plans,
  checkpoint: checkpoints,
  step: steps,
  action: registered('actions'),
  actor: registered('actors'),
  project: registered('projects'),
  'automation-profile': registered('automationProfiles'),
}

function sourcesAt({ group, command, flag, args }: Place): (Source | undefined)[] {
  if (flag) {
    const [, value = ''] = /<(.*)>/.exec(flag.flags) ?? []
    return [SOURCES[['name', 'id'].includes(value) ? flag.name() : value]]
  }
  const names = command?.usage.match(/(?<=[<[])[\w-]+/g) ?? []
  const name = names[args.length] ?? ''
  if (group?.name !== 'plan')
    return [name === 'name' && command?.usage !== 'create <name>' ? SOURCES[group?.name ?? ''] : undefined]
  // The id may be left out, so what must follow it can stand here too.
  return name === 'id' ? [command?.usage.includes('<checkpoint>') ? checkpoints : undefined, plans] : [SOURCES[name]]
}

async function fromStore(session: Session, place: Place): Promise<Candidate[]> {
  const sources = sourcesAt(place).filter((source) => source !== undefined)
  const dataDir = place.values.get('data-dir')?.replace(/^~(?=\/|$)/, homedir())
  // A key press must neither make a folder, nor connect to an address that may be half typed.
  if (sources.length === 0 || place.values.has('store') || (dataDir !== undefined && !existsSync(dataDir))) return []
  const runtime = await createRuntime({ ...(await session.options()), ...(dataDir && { dataDir }) })
  const none = (error: unknown): [] => {
    if (error instanceof PlanchartError) return []
    throw error
  }
  try {
    return (await Promise.all(sources.map((source) => source(runtime, place).catch(none)))).flat()
  } finally {
    await runtime.close()
  }
}

async function offeredAt(session: Session, place: Place): Promise<Candidate[]> {
  const { group, command, flag, typed, args } = place
  if (flag?.argChoices) return flag.argChoices.map((choice) => candidate(choice))
  if (!flag && typed.startsWith('-')) {
    const flags = flagsAt(place).filter(({ hidden }) => !hidden)
    return [...flags.map(({ long = '', description }) => candidate(long, description)), candidate('--help')]
  }
  if (!flag && command?.choices && args.length === 0) return command.choices.map((choice) => candidate(choice))
  if (flag ?? command) return fromStore(session, place)
  return [
    ...commandsAt(place).map((each) => candidate(verbOf(each), each.summary)),
    ...(group ? [] : GROUPS.map(({ name, summary }) => candidate(name, summary))),
  ]
}

/** What may stand in place of the last of these words. */
export async function complete(session: Session, words: string[]): Promise<Candidate[]> {
  const place = placeOf(words)
  if (!place || place.isPastDashes) return []
  const typed = place.typed.toLowerCase()
  const fitting = (await offeredAt(session, place)).filter(
    ({ word }) => word.toLowerCase().startsWith(typed) && !/\p{Cc}/u.test(word),
  )
  return [...new Map(fitting.map(({ word, remark }) => [word, candidate(word, brief(remark))])).values()]
}
