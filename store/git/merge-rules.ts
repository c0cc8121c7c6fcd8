import { join } from 'node:path'
import { replaceFile, unlessMissing } from './disk.ts'
import type { Git } from './git.ts'
import { copyFile, mkdir, readFile, writeFile } from './in-place.ts'
import type { ObjectStore } from './object-store.ts'
import { toText } from './paths.ts'
import type { ProjectRepo } from './project.ts'
import { addSettings, readSettings, type Setting } from './sandbox/settings.ts'

/** How the project merges, apart from the `.gitattributes` files in its tree. */
interface MergeRules {
  settings: Setting[]
  /** Its `info/attributes`. */
  attributes: string
}

const FILE = 'merge-rules.json'
const SETTINGS = ['merge\\..*\\.(driver|recursive)', 'merge\\.default', 'core\\.attributesfile']

/** Notes them in the store, because a child's merge does not look at the project. Call only inside `exclusively`. */
export async function noteMergeRules(store: ObjectStore, repo: ProjectRepo): Promise<void> {
  const attributes = (await unlessMissing(readFile(join(repo.commonDir, 'info', 'attributes'), 'latin1'))) ?? ''
  const rules: MergeRules = { settings: await readSettings(repo, SETTINGS), attributes }
  const text = JSON.stringify(rules)
  if (text !== JSON.stringify(await readRules(store))) await replaceFile(join(store.path, FILE), text)
}

/** git reads attributes from a working tree, so `work` gets one with those of `tree` and any script that a driver names. */
export function withMergeRules<T>(store: ObjectStore, tree: string, work: (git: Git) => Promise<T>): Promise<T> {
  return store.withScratch(async (scratch) => {
    const { settings, attributes } = await readRules(store)
    const [gitDir, files] = [join(scratch, 'git'), join(scratch, 'files')]
    for (const folder of [files, join(gitDir, 'refs'), join(gitDir, 'info')]) await mkdir(folder, { recursive: true })
    for (const name of ['HEAD', 'config']) await copyFile(join(store.path, name), join(gitDir, name))
    await addSettings(gitDir, [['core.bare', 'false'], ...settings])
    await writeFile(join(gitDir, 'info', 'attributes'), attributes, 'latin1')
    const git = store.redirect(store.git.with({ cwd: files, env: { GIT_DIR: gitDir, GIT_WORK_TREE: files } }))

    const words = new Set(settings.flatMap(([, value]) => value.split(/[\s"';]+/).map(withoutDot)))
    const paths = await store.git.fields(['ls-tree', '-r', '-z', '--name-only', tree])
    const needed = paths.filter((path) => /(^|\/)\.gitattributes$/.test(path) || words.has(toText(path)))
    if (needed.length > 0) await git.run(['read-tree', tree])
    await git.feed(['checkout-index', '-z', '--stdin'], needed)
    return work(git)
  })
}

function withoutDot(word: string): string {
  return word.replace(/^\.\//, '')
}

async function readRules(store: ObjectStore): Promise<MergeRules> {
  const text = await unlessMissing(readFile(join(store.path, FILE), 'utf8'))
  return text ? (JSON.parse(text) as MergeRules) : { settings: [], attributes: '' }
}
