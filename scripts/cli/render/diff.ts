import type { FileDiff } from '../../../index.ts'
import { columns } from './table.ts'
import { dim, green, red, type Text, visible } from './text.ts'
import { plural } from './words.ts'

const KINDS: Record<string, string> = { '040': 'folder', '100': 'file', '120': 'link', '160': 'submodule' }

/** A rename is listed under both of its paths, and shown once. */
export function withoutOldNames<File extends { path: string; renamedFrom?: string | null }>(files: File[]): File[] {
  const old = new Set(files.map(({ renamedFrom }) => renamedFrom))
  return files.filter(({ path }) => !old.has(path))
}

function modeChange({ oldMode, newMode }: FileDiff): string | false {
  if (oldMode === null || newMode === null || oldMode === newMode) return false
  const [was, is] = [oldMode, newMode].map((mode) => KINDS[mode.slice(0, 3)])
  return was === is ? `mode ${oldMode.slice(3)} → ${newMode.slice(3)}` : `${was} → ${is}`
}

function describe(file: FileDiff): Text {
  const { path, status, renamedFrom } = file
  const notes = [renamedFrom === null && status !== 'modified' && status, modeChange(file)].filter(Boolean)
  const name = visible(renamedFrom === null ? path : `${renamedFrom} → ${path}`)
  return [name, notes.length > 0 && dim(` (${notes.join(', ')})`)]
}

export function statLines(files: FileDiff[]): Text[] {
  if (files.length === 0) return ['No files differ.']
  const shown = withoutOldNames(files)
  const counts = ({ additions, deletions, binary }: FileDiff): Text[] =>
    binary ? [dim('binary'), ''] : [green(`+${additions}`), red(`-${deletions}`)]
  const total = (key: 'additions' | 'deletions'): number => files.reduce((sum, file) => sum + file[key], 0)
  return [
    ...columns(shown.map((file) => [...counts(file), describe(file)])),
    `${plural(shown.length, 'file')}, ${plural(total('additions'), 'line')} added, ${total('deletions')} deleted`,
  ]
}

/** What a patch has no way to say: empty folders, and permission bits other than the executable one. */
export function beyondPatch(files: FileDiff[]): Text[] {
  const isUnusual = (mode: string | null): boolean => mode !== null && !/(644|755|000)$/.test(mode)
  return files
    .filter((file) => file.path.endsWith('/') || (modeChange(file) && [file.oldMode, file.newMode].some(isUnusual)))
    .map(describe)
}
