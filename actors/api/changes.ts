import { PlanchartError } from '../../machines/model/errors.ts'
import type { FileChange, FileDiff } from '../../machines/model/files.ts'
import type { Checkpoint, History } from '../../machines/model/history.ts'
import type { CheckpointKind } from '../../machines/model/plan.ts'
import { matchId } from '../../store/ids.ts'
import type { Entry } from '../../store/journal.ts'
import { commitMessage, currentCommit, projectOf, repositoryOf } from '../plans/files.ts'
import { assertFingerprint } from '../plans/fingerprint.ts'
import { anchor, chooserOf } from '../plans/selection.ts'
import type { Services } from '../services.ts'

export interface DiffOptions {
  /** A checkpoint. Default: the project as the plan last saw it. */
  from?: string
  /** A checkpoint. Default: the sandbox as it is, edits made by hand included. */
  to?: string
  /** With false, only the files are listed, and `patch` is empty. */
  patch?: boolean
  /** Only these files or folders, as `files` names them. A `*` stands for any text. Either path of a rename gives both. */
  paths?: readonly string[]
  /** Not these. */
  except?: readonly string[]
  /** A folder in the project or the sandbox, from which paths count first. */
  cwd?: string
  /** The patch shows a rename as one change, and not as a deletion and an addition. */
  renames?: boolean
  /** Refuse unless the changes still have this fingerprint, from `review()`. */
  expectFiles?: string
}

export interface Diff {
  /** A folder is listed, with a slash, if it is empty or has permission bits of its own. */
  files: FileDiff[]
  patch: string
}

/** `base` for the one before the first step, else a step's name, else a manual checkpoint's label, else part of an id. */
export function findCheckpoint(
  { planCommandLine }: Services,
  planId: string,
  history: History,
  given: string,
): Checkpoint {
  const [live, all] = [history.lineage(), [...history.checkpoints.values()]]
  const labelled = (among: Checkpoint[], wanted: CheckpointKind): Checkpoint | undefined =>
    among.findLast(({ kind, label }) => kind === wanted && label === given)
  const base = given === 'base' ? live.findLast(({ kind }) => kind === 'base') : undefined
  const named = base ?? labelled(live, 'step') ?? labelled(live, 'manual') ?? labelled(all, 'manual')
  if (named) return named

  const listing = planCommandLine(planId)('checkpoints')
  // A step such as "e" or "2" that is not finished must not be taken for the end of some other checkpoint's id.
  const undone = labelled(all, 'step')
  if (undone ?? history.line.steps.slice().some(({ name }) => name === given)) {
    const why = undone
      ? `has been rolled back. Its superseded checkpoint is ${undone.checkpointId}`
      : 'has not finished'
    throw new PlanchartError('NOT_FOUND', `The step "${given}" ${why}. See ${listing}`)
  }
  return history.checkpoints.get(matchId(history.checkpoints.keys(), given, 'checkpoint', listing)) as Checkpoint
}

export async function diff(services: Services, entry: Entry, options: DiffOptions): Promise<Diff> {
  const { from, to, patch = true, paths = [], except = [], cwd, renames } = options
  const { body: plan } = entry
  const history = await services.journal.history(entry)
  const [start, end] = [from, to].map((given) =>
    given ? findCheckpoint(services, plan.id, history, given) : undefined,
  )
  const after = end ? end.revision?.commit : await currentCommit(services, plan)
  const before = start ? start.revision?.commit : (end ?? plan.head)?.revision?.base
  if (!before || !after) return { files: [], patch: '' }
  const repository = repositoryOf(services, plan)
  const revision = { base: before, commit: after }
  if (options.expectFiles !== undefined) await assertFingerprint(services, plan, revision, options.expectFiles)
  if (paths.length + except.length === 0) return repository.diff(revision, { patch, renames })
  const changed = await repository.changedPaths(revision)
  const read = async (given: readonly string[]): Promise<string[]> =>
    (await Promise.all(given.map((path) => anchor(services, plan, path, changed, cwd)))).flatMap((name) => name ?? [])
  const chooses = await chooserOf({
    only: paths.length > 0 ? await read(paths) : undefined,
    except: await read(except),
  })
  return repository.diff(revision, { chooses, patch, renames })
}

/** A file that the plan has changed, and the checkpoint that last changed it (null for an edit not yet saved). */
export interface Artifact extends FileChange {
  checkpointId: string | null
  stepIndex: number | null
  label: string | null
}

export async function artifacts(services: Services, entry: Entry): Promise<{ artifacts: Artifact[] }> {
  const { body: plan } = entry
  const [base, commit] = [plan.head?.revision?.base, await currentCommit(services, plan)]
  if (!base || !commit) return { artifacts: [] }
  const repository = repositoryOf(services, plan)
  const files = await repository.changes(base, commit)

  const makers = new Map<string, Checkpoint | undefined>()
  let later: { commit: string; maker?: Checkpoint } = { commit }
  for (const checkpoint of (await services.journal.history(entry)).ancestry()) {
    const earlier = checkpoint.revision?.commit ?? later.commit
    const changes = earlier === later.commit ? [] : await repository.changes(earlier, later.commit)
    for (const { path } of changes) if (!makers.has(path)) makers.set(path, later.maker)
    if (files.every(({ path }) => makers.has(path))) break
    later = { commit: earlier, maker: checkpoint }
  }
  return {
    artifacts: files.map((file) => {
      const { checkpointId = null, stepIndex = null, label = null } = makers.get(file.path) ?? {}
      return { ...file, checkpointId, stepIndex, label }
    }),
  }
}

/** Puts the plan's last checkpoint on a branch of the project. */
export async function publish(
  services: Services,
  entry: Entry,
  name: string,
  subject?: string,
): Promise<{ branch: string; commit: string }> {
  const { body: plan } = entry
  if (!plan.head?.revision) {
    const why = plan.project ? 'has no checkpoint yet' : 'has no project'
    throw new PlanchartError('ILLEGAL_STATE', `Plan ${plan.id} ${why}, so there is nothing to put on a branch`)
  }
  const message = commitMessage(plan, (await services.journal.history(entry)).definition, subject)
  return repositoryOf(services, plan).publish(plan.head.revision, await projectOf(services, plan), name, message)
}
