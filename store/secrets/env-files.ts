import { readdir, readFile, stat } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { parseEnv } from 'node:util'
import type { Environment } from './values.ts'

const ENV_FILE = /^\.env($|[.-])|\.env$|^\.envrc$|^\.dev\.vars$/
const LOGIN_FILE = /^\.(npmrc|yarnrc\.yml|pypirc|netrc)$/
const LOGIN = /(?:token|_auth|password|ident)[\s:=]+["']?([^\s"']+)/gi
/** These hold placeholders, which a step may well print. */
const TEMPLATE = /\.(example|sample|template|dist)$/
const MAX_FILE_BYTES = 1024 * 1024

/** The variables of the `.env` files, and the tokens of package managers' settings, at these paths, or up to `depth` folders below them. */
export async function readEnvFiles(paths: string[], depth: number): Promise<Environment[]> {
  // What cannot be read here cannot be read, and so not printed, by a step either.
  return (await Promise.all(paths.map((path) => readAt(path, depth).catch(() => [])))).flat()
}

async function readAt(path: string, depth: number): Promise<Environment[]> {
  const name = basename(path)
  const found = await stat(path)
  if (found.isFile()) {
    if (LOGIN_FILE.test(name) && found.size <= MAX_FILE_BYTES) {
      return [...(await readFile(path, 'utf8')).matchAll(LOGIN)].map(([, TOKEN]) => ({ TOKEN }))
    }
    const isWanted = ENV_FILE.test(name) && !TEMPLATE.test(name) && found.size <= MAX_FILE_BYTES
    return isWanted ? [parseEnv(await readFile(path, 'utf8')) as Environment] : []
  }
  if (depth === 0 || name === 'node_modules') return []
  const entries = await readdir(path, { withFileTypes: true })
  const inner = entries.filter(
    (entry) => (depth > 1 && entry.isDirectory()) || ENV_FILE.test(entry.name) || LOGIN_FILE.test(entry.name),
  )
  return readEnvFiles(
    inner.map((entry) => join(path, entry.name)),
    depth - 1,
  )
}
