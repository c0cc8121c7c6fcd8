import { mkdir, readFile, utimes, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Setup } from '../../machines/model/action.ts'
import { filesIn, sandboxOf } from '../../store/folders.ts'
import { entryAt, hasCode, removeTree, unlessMissing } from '../../store/git/disk.ts'
import { listPaths, type RawPath, rootOf, toRaw, toText } from '../../store/git/paths.ts'
import { readNotes } from '../../store/git/sandbox/notes.ts'
import { entryOf, evict, readManifest, removeEntry, type Site } from '../../store/setup-cache/entries.ts'
import { changedSettings, type GitSettings, readSettings, writeSettings } from '../../store/setup-cache/git-settings.ts'
import { Damaged, fits, restoreEntry, rootsOf } from '../../store/setup-cache/restore.ts'
import { saveEntry } from '../../store/setup-cache/save.ts'
import { additions, filesOf, type Survey, survey } from '../../store/setup-cache/survey.ts'
import { enter } from '../plans/files.ts'
import { MANIFESTS, matchPaths } from '../plans/patterns.ts'
import type { Activity } from './activity.ts'
import { digestOf } from './digest.ts'
import { warn } from './owned-plan.ts'
import { keyOf } from './setup-key.ts'
import type { Try } from './try.ts'

/** A shorter one, such as `postgres`, is also a word in the dependencies' own text. */
const MIN_SECRET_LENGTH = 16
/** More inputs than this are only counted in the log. */
const MAX_NAMED = 3

/** A sandbox before its setup, and the entry that this would fill. */
interface Miss {
  entry: string
  found: Survey
  included: Set<RawPath>
  settings: GitSettings
}

/**
 * The cache, for one run of a setup. It serves only a sandbox that holds nothing but its checkpoint and what was
 * included. So an entry has none of a plan's work in it, and a copy has nothing to overwrite or to leave stale.
 * Whatever goes wrong here is a warning: the command can always run.
 */
export class SetupCache {
  readonly #attempt: Try
  readonly #activity: Activity
  readonly #setup: Setup
  /** Undefined with no project. */
  readonly #commit: string | undefined
  /** Holds the files, and our notes on them. */
  readonly #folder: string
  readonly #site: Site
  readonly #project: string
  #miss: Miss | undefined

  constructor(attempt: Try, setup: Setup, commit: string | undefined) {
    const { activity } = attempt
    const { plan, services, signal } = activity
    this.#attempt = attempt
    this.#activity = activity
    this.#setup = setup
    this.#commit = commit
    this.#folder = sandboxOf(services.dataDir, plan)
    this.#project = digestOf(plan.project?.repository, plan.project?.identity.subfolder)
    this.#site = {
      planId: plan.id,
      root: filesIn(this.#folder, plan),
      mark: filesIn(join(plan.id, String(plan.checkout.generation))),
      draft: join(this.#folder, 'setup-draft'),
      signal,
      fault: services.fault,
    }
  }

  /** False if the command has to run. */
  async restore(): Promise<boolean> {
    try {
      return await this.#restore()
    } catch (error) {
      this.#attempt.checkLive()
      warn(this.#activity, [`Setup runs, because its cache could not be used: ${(error as Error).message}.`])
      return false
    }
  }

  /** Keeps what the command has left, if it ran for want of an entry. */
  async save(): Promise<void> {
    if (!this.#miss) return
    const { entry, found, included, settings } = this.#miss
    const { services, secrets } = this.#activity
    try {
      if (await entryAt(entry)) return
      const added = additions(found, await survey(this.#site.root), included)
      const installed = { added, settings: changedSettings(settings, await this.#settings()) }
      await saveEntry(entry, this.#site, installed, secrets.ofAtLeast(MIN_SECRET_LENGTH))
      await evict(services.dataDir, this.#project)
    } catch (error) {
      warn(this.#activity, [`Setup was not cached: ${(error as Error).message}.`])
    }
  }

  async #restore(): Promise<boolean> {
    const { plan, services } = this.#activity
    enter(services.dataDir, plan)
    await removeTree(this.#site.draft)
    // Confinement would make it, and it would be taken for the setup's.
    if (plan.project) await mkdir(join(this.#site.root, '.git', 'hooks'), { recursive: true })
    const found = await survey(this.#site.root)
    const files = filesOf(found)
    const included = new Set((await readNotes(join(this.#folder, 'tracker')))?.spared)
    const own = files.filter((path) => !rootOf(path, included))
    if (!(await this.#isUnused(own))) {
      this.#say('The cache is for new sandboxes, so the command runs.')
      return false
    }

    const candidates = own.map((path) => ({ path: toText(path) }))
    const inputs = (await matchPaths(candidates, this.#setup.inputs ?? MANIFESTS, plan)).map(toRaw)
    const paths = [...inputs, ...files.filter((path) => rootOf(path, included))]
    const key = await keyOf(this.#attempt, this.#setup, this.#site, { found, paths, commit: this.#commit })
    // A plan may have edited a script that is no input. What is made from such files serves only the very same.
    const keys = (await this.#isProjectsOwn()) ? [key] : [key, digestOf(key, this.#commit)]
    const entries = keys.map((each) => entryOf(services.dataDir, this.#project, each))
    const by = paths.length > 0 && paths.length <= MAX_NAMED ? listPaths(paths) : `${paths.length} files`
    for (const entry of entries) if (await this.#copy(entry, found, by)) return true
    const entry = String(entries.at(-1))
    if (await this.#isMisfit(entry, found)) await removeEntry(entry)
    this.#miss = { entry, found, included, settings: await this.#settings() }
    this.#say(`Not in the cache, which goes by ${by}.`)
    return false
  }

  /** Git does not show what an earlier setup left in a submodule or a repository of its own, so the first leaves a note. */
  async #isUnused(files: RawPath[]): Promise<boolean> {
    if (this.#commit === undefined) return files.length === 0
    const paths = await this.#activity.workspace.checkout.ignoredPaths()
    const ignored = new Set(paths.map((path) => toRaw(path).replace(/\/$/, '')))
    const [note, listing] = [join(this.#folder, 'before-setup'), digestOf(files)]
    const first = await unlessMissing(readFile(note, 'utf8'))
    if (first === undefined) await writeFile(note, listing)
    return (first ?? listing) === listing && !files.some((path) => rootOf(path, ignored))
  }

  /** Whether the files are the project's, with no change by this plan or its ancestors. */
  async #isProjectsOwn(): Promise<boolean> {
    const { plan, services } = this.#activity
    const [topId] = plan.parent?.ancestors ?? []
    const top = topId === undefined ? plan : (await services.journal.read(topId)).body
    return top.head?.revision?.base === this.#commit
  }

  async #copy(entry: string, found: Survey, by: string): Promise<boolean> {
    if (!(await entryAt(entry))) return false
    const { root, mark } = this.#site
    let manifest
    try {
      manifest = await readManifest(entry)
      if (!fits(manifest, found)) return false
      await utimes(entry, new Date(), new Date())
      await restoreEntry(entry, manifest, this.#site)
    } catch (error) {
      if (!(error instanceof Damaged || error instanceof SyntaxError || hasCode(error, 'ENOENT'))) throw error
      // One that `gc` has just taken was not damaged.
      if (await entryAt(entry)) warn(this.#activity, [`The cache of setup is damaged: ${(error as Error).message}.`])
      return removeEntry(entry).then(() => false)
    }
    const settings = JSON.parse(JSON.stringify(manifest.settings).replaceAll(manifest.mark, mark)) as GitSettings
    if (this.#commit !== undefined) await writeSettings(this.#activity.workspace.repository.store.git, root, settings)
    this.#say(
      `Copied ${listPaths(rootsOf(manifest))} from the cache, which goes by ${by}. Plan ${manifest.planId} made it.`,
    )
    return true
  }

  /** The project's folders have changed since it was made, so it gives way to a new one. */
  async #isMisfit(entry: string, found: Survey): Promise<boolean> {
    const manifest = await unlessMissing(readManifest(entry))
    return manifest !== undefined && !fits(manifest, found)
  }

  async #settings(): Promise<GitSettings> {
    if (this.#commit === undefined) return {}
    return readSettings(this.#activity.workspace.repository.store.git, this.#site.root)
  }

  #say(line: string): void {
    this.#attempt.write('log', `${line}\n`)
  }
}
