import { chmod, lstat, readFile, readlink, realpath, rm, symlink, writeFile } from 'node:fs/promises'
import { basename, dirname, join, relative, resolve } from 'node:path'
import { WorkError } from '../../../machines/model/errors.ts'
import { entryAt, namesIn } from '../disk.ts'
import { onDisk, type RawPath, toRaw, toText } from '../paths.ts'
import { EDITABLE_INSTALL, findEditableInstall, isWithin, repoint } from './repoint.ts'

const MAX_TEXT_BYTES = 1024 * 1024
const DEPENDENCIES = /(^|\/)(node_modules|site-packages)\//
/** Among a dependency's own files, only those that an installer writes can know where the project is. */
const INSTALLERS_OWN = /\/\.bin\/[^/]+$|\/direct_url\.json$/

/** Makes an ignored file or link that was copied from the project lead to the sandbox wherever it led to the project. */
export async function repointCopy(root: string, sandbox: string, path: RawPath, dataDir: string): Promise<void> {
  const copy = onDisk(sandbox, path)
  const stats = await lstat(copy)
  if (stats.isSymbolicLink()) return repointLink(root, sandbox, toText(path))
  const isInert = DEPENDENCIES.test(path) && !INSTALLERS_OWN.test(path) && !EDITABLE_INSTALL.test(basename(path))
  if (isInert || stats.size > MAX_TEXT_BYTES) return
  const text = await readFile(copy, 'latin1')
  const changed = text.includes('\0') ? text : repoint(text, toRaw(root), toRaw(sandbox), [toRaw(dataDir)])
  if (changed === text) return
  await chmod(copy, 0o600)
  await writeFile(copy, withLongShebang(changed), 'latin1')
  await chmod(copy, stats.mode)
}

/** The kernel cannot run an interpreter whose path is long or has a space, so `sh` is asked to, as pip would have it. */
function withLongShebang(script: string): string {
  const [line = '', python = ''] = /^#!(\/.*\/python[\d.]*)\n/.exec(script) ?? []
  if (python.length < 127 && !python.includes(' ')) return script
  return `#!/bin/sh\n'''exec' "${python}" "$0" "$@"\n' '''\n${script.slice(line.length)}`
}

async function repointLink(root: string, sandbox: string, path: string): Promise<void> {
  const [original, copy] = [join(root, path), join(sandbox, path)]
  const written = await readlink(original)
  const named = resolve(dirname(original), written)
  if (isWithin(root, named) && !written.startsWith('/')) return
  // It may come back by way of another link, as those of `npm link` do.
  const end = isWithin(root, named) ? named : await realpath(original).catch(() => named)
  if (!isWithin(root, end)) return refuseOutsideEnvironment(root, path, end)
  await rm(copy)
  await symlink(relative(dirname(original), end) || '.', copy)
}

async function refuseOutsideEnvironment(root: string, path: string, folder: string): Promise<void> {
  if (!(await entryAt(join(folder, 'pyvenv.cfg')))) return
  const sites = (await namesIn(join(folder, 'lib'))).map((name) => join(folder, 'lib', name, 'site-packages'))
  const install = await findEditableInstall(sites, root)
  if (!install) return
  const message = `${path} is a link to a Python environment that imports the project and not the sandbox, by ${install}.`
  throw new WorkError('preflight', message, {
    hint: `Put the environment itself at ${path}, or leave it out and have \`setup\` make one. Then retry.`,
  })
}
