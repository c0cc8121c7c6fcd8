import { isUtf8 } from 'node:buffer'
import { lstat, mkdir, readdir, readFile, realpath, rename, rm, stat, writeFile } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'
import { createContext, Script } from 'node:vm'
import ignore, { type Ignore } from 'ignore'
import { clip } from '../briefing.ts'
import { confine, confineEntry, isGitFolder } from './confine.ts'

/** The most that one tool call gives back. */
export const MAX_RESULT_LENGTH = 40_000
const MAX_FILE_BYTES = 8 * 1024 * 1024
const MAX_LINE_LENGTH = 2000
const MAX_MATCH_LENGTH = 300

/** A pattern can take for ever, and only a script can be stopped. */
const MATCHING = new Script('lines.flatMap((line, index) => (pattern.test(line) ? index : []))')
const MATCH_TIMEOUT_MS = 1000

interface IgnoreFile {
  folder: string
  rules: Ignore
}

async function textOf(file: string): Promise<string> {
  const entry = await stat(file)
  // Reading a pipe would never end.
  if (!entry.isFile()) throw new Error('It is not a regular file')
  if (entry.size > MAX_FILE_BYTES) throw new Error(`It is larger than ${MAX_FILE_BYTES} bytes`)
  const bytes = await readFile(file)
  if (bytes.includes(0) || !isUtf8(bytes)) throw new Error('It is not UTF-8 text')
  return bytes.toString()
}

/** The files at or under a path. It follows no link, and passes over what the `.gitignore` files on its way name. */
async function* walk(folder: string, target: string, outer: IgnoreFile[] = []): AsyncGenerator<string> {
  const entries = await readdir(folder, { withFileTypes: true })
  const hasRules = entries.some((entry) => entry.name === '.gitignore' && entry.isFile())
  const own = hasRules ? [{ folder, rules: ignore().add(await readFile(join(folder, '.gitignore'), 'utf8')) }] : []
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name)
    const isOnTheWay = `${target}/`.startsWith(`${path}/`)
    if (isGitFolder(entry.name) || !(isOnTheWay || path.startsWith(`${target}/`))) continue
    const inForce = [...outer, ...own]
    const spelled = (file: IgnoreFile): string => relative(file.folder, path) + (entry.isDirectory() ? '/' : '')
    const ignoring = inForce.filter((file) => ignore.isPathValid(spelled(file)) && file.rules.ignores(spelled(file)))
    // What is asked for by name is shown, even if it is ignored.
    if (ignoring.length > 0 && !isOnTheWay) continue
    if (entry.isDirectory())
      yield* walk(
        path,
        target,
        inForce.filter((file) => !ignoring.includes(file)),
      )
    else yield path
  }
}

/** No checkpoint could bring a nested repository back. */
async function holdsGit(folder: string): Promise<boolean> {
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (isGitFolder(entry.name) || (entry.isDirectory() && (await holdsGit(join(folder, entry.name))))) return true
  }
  return false
}

/** As many lines as fit in a result. `more` says how to get those that follow the first `count`. */
async function page(lines: AsyncIterable<string> | Iterable<string>, more: (count: number) => string): Promise<string> {
  const kept: string[] = []
  let length = 0
  for await (const line of lines) {
    length += line.length + 1
    if (length > MAX_RESULT_LENGTH) return [...kept, `[There is more. ${more(kept.length)}]`].join('\n')
    kept.push(line)
  }
  return kept.join('\n') || '[Nothing]'
}

/** The files under one folder, as a model may use them. What it throws is worded for the model. */
export class Files {
  readonly #root: string

  constructor(root: string) {
    this.#root = root
  }

  list(path: string): Promise<string> {
    return page(this.#namesAt(path), () => 'List a folder further down.')
  }

  search(pattern: string, path: string): Promise<string> {
    return page(this.#matches(new RegExp(pattern), path), () => 'Narrow the pattern or the path.')
  }

  async read(path: string, fromLine: number): Promise<string> {
    const lines = (await this.#textAt(path)).split('\n').slice(fromLine - 1)
    const shown = lines.map((line) => clip(line, MAX_LINE_LENGTH))
    return page(shown, (count) => `Read on with from_line ${fromLine + count}.`)
  }

  async write(path: string, content: string): Promise<string> {
    const file = await confine(this.#root, path)
    if ((await stat(file).catch(() => {}))?.isFile() === false) throw new Error('It is not a regular file')
    await mkdir(dirname(file), { recursive: true })
    await writeFile(file, content)
    return `Wrote ${path}`
  }

  async edit(path: string, oldText: string, newText: string): Promise<string> {
    const text = await this.#textAt(path)
    // Models write \n whatever they have read.
    const commandLine = (given: string): string =>
      /^[^\n]*\r\n/.test(text) ? given.replaceAll(/\r?\n/g, '\r\n') : given
    const parts = text.split(text.includes(commandLine(oldText)) ? commandLine(oldText) : oldText)
    if (parts.length !== 2) throw new Error(`old_text must be in ${path} once, and is there ${parts.length - 1} times`)
    return this.write(path, parts.join(commandLine(newText)))
  }

  async delete(path: string): Promise<string> {
    await rm(await this.#removable(path), { recursive: true })
    return `Deleted ${path}`
  }

  async rename(from: string, to: string): Promise<string> {
    const [source, target] = [await this.#removable(from), await confineEntry(this.#root, to)]
    const taken = await lstat(target).catch(() => {})
    // Where letter case does not count, a file is in its own way.
    const isItself = source.toLowerCase() === target.toLowerCase() && taken?.ino === (await lstat(source)).ino
    if (taken && !isItself) throw new Error(`${to} exists already. Delete it first`)
    if (target.startsWith(`${source}/`)) throw new Error(`${to} is inside ${from}`)
    await mkdir(dirname(target), { recursive: true })
    await rename(source, target)
    return `Renamed ${from} to ${to}`
  }

  async #removable(path: string): Promise<string> {
    const entry = await confineEntry(this.#root, path)
    const found = await lstat(entry).catch(() => {})
    if (!found) throw new Error(`${path} does not exist`)
    if (found.isDirectory() && (await holdsGit(entry))) throw new Error(`${path} holds a .git, which is off limits`)
    return entry
  }

  async #textAt(path: string): Promise<string> {
    return textOf(await confine(this.#root, path))
  }

  async *#namesAt(path: string): AsyncGenerator<string> {
    const [top, target] = await Promise.all([realpath(this.#root), confine(this.#root, path)])
    await stat(target)
    for await (const file of walk(top, target)) yield relative(top, file)
  }

  async *#matches(pattern: RegExp, path: string): AsyncGenerator<string> {
    const scope = createContext({ pattern })
    for await (const name of this.#namesAt(path)) {
      const lines = (await this.#textAt(name).catch(() => undefined))?.split(/\r?\n/)
      if (!lines) continue
      scope.lines = lines
      for (const index of MATCHING.runInContext(scope, { timeout: MATCH_TIMEOUT_MS }) as number[]) {
        yield `${name}:${index + 1}: ${clip(lines[index] ?? '', MAX_MATCH_LENGTH)}`
      }
    }
  }
}
