import type { Artifact, FileDiff, RollbackReport, UndoReport } from '../../../index.ts'
import { verbatim } from './approval.ts'
import { withoutOldNames } from './diff.ts'
import { columns, table } from './table.ts'
import { bold, cyan, dim, green, indent, red, type Text, visible, yellow } from './text.ts'
import { brief, plural } from './words.ts'

const MAX_FILES = 40

const TONES = {
  added: green,
  recreated: green,
  modified: yellow,
  renamed: yellow,
  restored: yellow,
  deleted: red,
  removed: red,
}

export function listed(changes: [change: keyof typeof TONES, path: string][]): Text[] {
  const rows = changes.slice(0, MAX_FILES).map(([change, path]) => [TONES[change](change), visible(path)])
  return indent([...columns(rows), changes.length > MAX_FILES && dim(`and ${changes.length - MAX_FILES} more`)])
}

export function fileList(files: FileDiff[]): Text[] {
  if (files.length === 0) return ['It changes no files.']
  const rows = withoutOldNames(files).map(({ status, path, renamedFrom }): [keyof typeof TONES, string] =>
    renamedFrom === null ? [status, path] : ['renamed', `${renamedFrom} → ${path}`],
  )
  return [`It changes ${plural(rows.length, 'file')}:`, ...listed(rows)]
}

export function artifactTable(artifacts: Artifact[]): Text[] {
  const rows = artifacts.map(({ status, label, path }) => [
    TONES[status](status),
    brief(label ?? 'not saved yet', 40),
    visible(path),
  ])
  return table(['change', 'by', 'file'], rows, 'The plan has changed no files.')
}

/** In the order in which they run. None is left out, since each acts outside the sandbox. */
export function undoList(undos: UndoReport[], ownId: string): Text[] {
  if (undos.length === 0) return []
  const lines = undos.flatMap(({ planId, step, command, actor, calls }) => [
    [
      bold(visible(step)),
      dim([
        planId !== ownId && ` of plan ${planId}`,
        actor && ` by ${actor}`,
        calls > 0 && `, ${plural(calls, 'call')}`,
      ]),
    ],
    ...(command === null ? [] : verbatim(command)),
  ])
  return [`${plural(undos.length, 'undo')}, outside the sandbox:`, ...indent(lines)]
}

export function rollbackEffects(report: RollbackReport): Text[] {
  const { changesReverted, undos, rollbackSummary } = report
  const { stepsUndone } = report.impact
  return [
    stepsUndone.length > 0 && `${plural(stepsUndone.length, 'step')} to run again: ${brief(stepsUndone.join(', '))}`,
    changesReverted.length > 0 ? `${plural(changesReverted.length, 'file')} in the sandbox:` : 'No files differ.',
    ...listed(changesReverted.map(({ action, file }) => [action, file])),
    ...undoList(undos, rollbackSummary.plan),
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
