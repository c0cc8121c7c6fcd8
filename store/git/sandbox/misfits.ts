import { WorkError } from '../../../machines/model/errors.ts'
import { listPaths, type RawPath } from '../paths.ts'
import { largeFiles, type Status, stage, without } from '../status.ts'
import { setAside } from './aside.ts'
import type { Inspection } from './inspect.ts'
import { submoduleRefusal } from './submodules.ts'
import type { Tracker } from './tracker.ts'

// A misfit is a path that no checkpoint can hold. Files that the plan goes on from are refused for it. Files that the
// plan is leaving must not stop it, so their misfits are set aside.

export function refuseMisfits(root: string, { status, scan }: Inspection, submodules: RawPath[]): void {
  if (scan.unreadable.length > 0) {
    throw new WorkError('resource', `A checkpoint cannot read ${listPaths(scan.unreadable)} in ${root}.`, {
      hint: 'Make it readable (chmod u+rX) before the step ends, remove it, or add it to .gitignore. Then retry.',
    })
  }
  const edited = new Set(status.edited)
  const replaced = scan.special.filter((path) => edited.has(path))
  if (replaced.length > 0) {
    const message = `A checkpoint cannot hold a pipe, socket or device in the place of a file: ${listPaths(replaced)}.`
    throw new WorkError('execution', message, { hint: 'Remove it before the step ends, or give it another name.' })
  }
  if (submodules.length > 0) throw submoduleRefusal(submodules)
}

/** Stages what it can, and moves `misfits` and the rest to `aside`. Gives the warnings. */
export async function stageOrSetAside(
  { git, root }: Tracker,
  status: Status,
  { misfits, aside, maxFileBytes }: { misfits: RawPath[]; aside: string; maxFileBytes: number },
): Promise<string[]> {
  const large = await largeFiles(root, without(status, misfits).untracked, maxFileBytes)
  const moved = await setAside(root, [...misfits, ...large], aside)
  const rest = without(status, [...misfits, ...large])
  try {
    return [...(await stage(git, rest, maxFileBytes)), ...moved]
  } catch (error) {
    // git stops at the first file that it cannot convert, so all that it would convert are set aside.
    const attributes = ['check-attr', '-z', '--stdin', 'filter', 'working-tree-encoding']
    const fields = (await git.feed(attributes, [...rest.edited, ...rest.untracked]))?.stdout.toString('latin1') ?? ''
    const converted = [...fields.matchAll(/([^\0]*)\0[^\0]*\0([^\0]*)\0/g)]
      .filter(([, , value]) => value !== 'unspecified' && value !== 'unset')
      .map(([, path = '']) => path)
    if (converted.length === 0) throw error
    const warnings = await stage(git, without(rest, converted), maxFileBytes)
    const [where] = await setAside(root, converted, aside)
    return [...warnings, ...moved, `${where} ${(error as Error).message}`]
  }
}

/** Says what a checkpoint passes over and leaves in place. */
export function leftOutWarnings(special: RawPath[]): string[] {
  return special.length > 0
    ? [`Left out, because git cannot hold a pipe, socket or device: ${listPaths(special)}.`]
    : []
}
