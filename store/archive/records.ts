import { z } from 'zod'
import type { Invariant } from '../../machines/model/invariants.ts'
import { PHASES, type Plan, STATES } from '../../machines/model/plan.ts'
import type { Profile } from '../../machines/model/profiles.ts'
import type { JournalEvent } from '../../machines/model/records.ts'
import type { RegisteredActor } from '../catalog/actor-types.ts'
import type { Project, RegisteredAction } from '../catalog/entries.ts'
import type { LogEntry } from '../logs/index.ts'

/** What each kind of record holds. A `plan` is followed by its events, pack and log, and the catalog comes last. */
export interface Contents {
  /** `outputs` has what unfinished steps that have an undo wrote to `PLAN_OUTPUT`, by idempotency key. */
  plan: { key: string | null; sequence: number; body: Plan; outputs?: Record<string, string> }
  event: JournalEvent
  /** A piece of the git pack that holds the plan's checkpoints, in base64. */
  pack: string
  log: LogEntry
  catalog: {
    actions: RegisteredAction[]
    projects: Project[]
    invariants: Invariant[]
    actors?: RegisteredActor[]
    profiles?: Profile[]
  }
}

export type Kind = keyof Contents
export type ArchiveRecord = { [Each in Kind]: [kind: Each, content: Contents[Each]] }[Kind]

const PIECE_BYTES = 768 * 1024

export function* packRecords(pack: Buffer): Generator<ArchiveRecord> {
  for (let start = 0; start < pack.length; start += PIECE_BYTES) {
    yield ['pack', pack.toString('base64', start, start + PIECE_BYTES)]
  }
}

const ulid = z.string().regex(/^[0-9A-Z]{26}$/)
const commit = z.string().regex(/^[0-9a-f]{40,64}$/)
const revision = z.object({ commit, base: commit }).nullish()
const files = z.object({ before: commit, after: commit }).nullish()
const ref = z
  .object({ name: z.string().startsWith('refs/').or(z.literal('HEAD')), from: commit.nullable(), to: commit })
  .nullish()

/** The checksum vouches for the rest. These are the parts that become paths, keys and git's arguments. */
export const SHAPES: Record<Kind, z.ZodType> = {
  plan: z.object({
    key: z.string().nullable(),
    sequence: z.int().min(1),
    outputs: z.record(z.string().regex(/^[^/\0]+$/), z.string()).optional(),
    body: z.object({
      id: ulid,
      action: z.string(),
      phase: z.enum(PHASES),
      state: z.enum(STATES),
      project: z
        .object({
          name: z.string(),
          repository: z.string().regex(/^\w+$/),
          folder: z
            .string()
            .regex(/^(?!\.\.?$)[^/\0]+$/)
            .optional(),
          include: z.array(z.string()).optional(),
        })
        .nullable(),
      head: z.object({ revision }).nullable(),
      checkout: z.object({ generation: z.int(), setUpOn: commit.optional() }),
      applyIntent: z.null(),
    }),
  }),
  event: z.object({ sequence: z.int(), type: z.string(), at: z.string(), revision, files, ref }),
  pack: z.string(),
  log: z.object({ text: z.string() }),
  catalog: z.object({
    actions: z.array(z.object({ name: z.string(), file: z.string().nullable() })),
    projects: z.array(z.object({ name: z.string(), path: z.string(), include: z.array(z.string()) })),
    invariants: z.array(z.object({ id: ulid, text: z.string(), scope: z.string(), target: z.string().nullable() })),
    actors: z.array(z.object({ name: z.string(), type: z.enum(['llm', 'command', 'module']) })).optional(),
    profiles: z.array(z.object({ name: z.string() })).optional(),
  }),
}
