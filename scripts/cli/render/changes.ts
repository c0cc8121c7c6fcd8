import type { Artifact, FileChange, RollbackReport } from '../../../index.ts'
import { columns, table } from './table.ts'
import { bold, cyan, dim, green, indent, red, type Text, yellow } from './text.ts'
import { brief, plural } from './words.ts'

const MAX_FILES = 40

const TONES = { added: green, recreated: green, modified: yellow, restored: yellow, deleted: red, removed: red }

export function listed(changes: [change: keyof typeof TONES, path: string][]): Text[] {
  const rows = changes.slice(0, MAX_FILES).map(([change, path]) => [TONES[change](change), visible(path)])
  return indent([...columns(rows), changes.length > MAX_FILES && dim(`and ${changes.length - MAX_FILES} more`)])
}

/** In a change, a control character is part of what changed, so it is shown and not just dropped. */
function visible(text: string): string {
  return text.replaceAll('\x1b', '␛').replaceAll('\r', '␍').replaceAll('\n', '␊')
}

export function fileList(files: FileChange[]): Text[] {
  if (files.length === 0) return ['It changes no files.']
  return [`It changes ${plural(files.length, 'file')}:`, ...listed(files.map(({ status, path }) => [status, path]))]
}

export function artifactTable(artifacts: Artifact[]): Text[] {
  const rows = artifacts.map(({ status, label, path }) => [
    TONES[status](status),
    brief(label ?? 'not saved yet', 40),
    visible(path),
  ])
  return table(['change', 'by', 'file'], rows, 'The plan has changed no files.')
}

export function rollbackEffects({ changesReverted, impact: { stepsUndone } }: RollbackReport): Text[] {
  return [
    stepsUndone.length > 0 && `${plural(stepsUndone.length, 'step')} to run again: ${brief(stepsUndone.join(', '))}`,
    changesReverted.length > 0 ? `${plural(changesReverted.length, 'file')} in the sandbox:` : 'No files differ.',
    ...listed(changesReverted.map(({ action, file }) => [action, file])),
  ]
}

/** A patch for reading. The long form of a binary file is left out. */
export function patchLines(patch: string): Text[] {
  const readable = patch.replace(/^GIT binary patch\n(?:(?!diff --git )[^\n]*\n)*/gm, 'Binary file\n')
  let isHeader = false
  return readable
    .replace(/\n$/, '')
    .split('\n')
    .map(visible)
    .map((line) => {
      if (line.startsWith('diff --git ')) isHeader = true
      if (line.startsWith('@@')) isHeader = false
      const tone = isHeader ? bold : { '@': cyan, '+': green, '-': red }[line.charAt(0)]
      return tone ? tone(line) : line
    })
}
