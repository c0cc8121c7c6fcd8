import type { InspectionEvent, Observer } from 'xstate'
import { PlanchartError } from '../machines/model/errors.ts'
import { GUARD_NAMES } from '../machines/plan/gate.ts'
import type { PlanView } from '../machines/plan/view.ts'
import type { Store } from '../store/store.ts'
import type { Actor, Validator } from './agents/actor.ts'
import type { Clock } from './clock.ts'
import { notKnown } from './input/names.ts'

/** A process that is about to be started for a plan. */
export interface Launch {
  argv: string[]
  cwd: string
  env: Record<string, string | undefined>
}

type Wrapped = Pick<Launch, 'argv'> & Partial<Launch>

/** Gives true to let the plan through the gate, or else why not. */
export type Guard = (plan: PlanView) => boolean | string | PromiseLike<boolean | string>

export interface RuntimeOptions {
  /** Holds the journal, checkpoints, sandboxes and logs. Default: `PLANCHART_DATA_DIR`, or the platform's data folder. */
  dataDir?: string
  actors?: Record<string, Actor>
  /** Functions for the validations that an action names without a command. */
  validations?: Record<string, Validator>
  /**
   * Judged beside the seven, at every pass of the gate. A plan that is made here cannot pass in a process without them.
   *
   * @example guards: { freeze: ({ phase }) => phase !== 'apply' || !isFrozen() || 'Releases are frozen.' }
   */
  guards?: Record<string, Guard>
  /** As for XState's `createActor`. It is told of each event that a plan's chart takes here, before that is on disk. */
  inspect?: Observer<InspectionEvent> | ((event: InspectionEvent) => void)
  /** How many plans may be at work at once. The others wait their turn. Default: 256, or what the limit on open files allows. */
  concurrency?: number
  /** Takes the place of the LevelDB journal in the data folder. The runtime closes it. */
  store?: Store
  /**
   * Keep the LevelDB journal in a worker thread, so that other processes can use it while an actor blocks the event
   * loop. A host that only reads starts sooner without. Default: true.
   */
  thread?: boolean
  clock?: Clock
  /** The whole environment for a plan's commands, in place of this process's. It is asked again each time work starts. */
  env?: (plan: PlanView) => Launch['env'] | Promise<Launch['env']>
  /**
   * Gives the process to start in place of each command, such as the same one in a container.
   *
   * @example exec: ({ argv, cwd }) => ({ argv: ['bwrap', '--ro-bind', '/', '/', '--bind', cwd, cwd, ...argv] })
   */
  exec?: (command: Launch, plan: PlanView) => Wrapped | Promise<Wrapped>
  /** The largest new file that a checkpoint takes. Default: 100 MiB. */
  maxFileBytes?: number
}

type Rule = [expected: string, fits: (value: unknown) => boolean]

const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null
const count: Rule = ['a whole number above zero', (value) => Number.isInteger(value) && Number(value) > 0]

const callback: Rule = ['a function', (value) => typeof value === 'function']

const functions: Rule = [
  'an object of functions by name',
  (value) => isObject(value) && !Array.isArray(value) && Object.values(value).every(callback[1]),
]

function having(...methods: string[]): Rule {
  const fits = (value: unknown): boolean => methods.every((name) => typeof Object(value)[name] === 'function')
  return [`an object with the methods ${methods.join(', ')}`, fits]
}

// Checked without a schema library, whose loading every `plan status` would otherwise pay for.
const RULES: Record<keyof RuntimeOptions, Rule> = {
  dataDir: ['a path', (value) => typeof value === 'string' && value !== ''],
  actors: ['an object of actors by name', isObject],
  validations: functions,
  guards: functions,
  inspect: [
    'a function, or an observer with the method next',
    (value) => typeof (Object(value).next ?? value) === 'function',
  ],
  concurrency: count,
  store: having('append', 'read', 'close'),
  thread: ['true or false', (value) => typeof value === 'boolean'],
  clock: having('now', 'setTimeout', 'clearTimeout'),
  env: callback,
  exec: callback,
  maxFileBytes: count,
}

export function checkOptions(options: RuntimeOptions): void {
  if (!isObject(options)) throw new PlanchartError('INVALID_INPUT', 'The options must be an object')
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(RULES, name)) {
      throw new PlanchartError('INVALID_INPUT', `options.${name} ${notKnown('key', name, Object.keys(RULES))}`)
    }
    const [expected, fits] = RULES[name as keyof RuntimeOptions]
    if (value !== undefined && !fits(value))
      throw new PlanchartError('INVALID_INPUT', `options.${name} must be ${expected}`)
  }
  const taken = GUARD_NAMES.find((name) => Object.hasOwn(options.guards ?? {}, name))
  if (taken) throw new PlanchartError('INVALID_INPUT', `options.guards.${taken} has the name of a built-in guard`)
}
