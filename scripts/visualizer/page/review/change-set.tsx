import { useStore } from '@nanostores/preact'
import type { ComponentChildren, VNode } from 'preact'
import { useState } from 'preact/hooks'
import { Empty } from '../parts/empty.tsx'
import { $diffLayout } from '../state/preferences.ts'
import { plural } from '../words.ts'
import { Counts, FileDiff } from './file.tsx'
import { FileTree } from './file-tree.tsx'
import { isFolder, type Listing } from './listing.ts'
import { type Picks, Tick } from './tick.tsx'

const PAGE_FILES = 200
const LAYOUTS = [
  ['unified', 'Unified'],
  ['split', 'Side by side'],
] as const

interface Props {
  listing: Listing
  /** Completes "3 files changed …". */
  caption: string
  conflicts?: string[]
  picks?: Picks
  /** More controls for its bar. */
  children?: ComponentChildren
}

/** A diff, wherever the page shows one: a tree of the files, and each file's lines as it comes into sight. */
export function ChangeSet({ listing, caption, conflicts = [], picks, children }: Props): VNode {
  const { files } = listing
  const layout = useStore($diffLayout)
  const [chosen, setChosen] = useState<{ path: string }>()
  const place = Math.max(
    0,
    files.findIndex(({ path }) => path === chosen?.path),
  )
  const start = place - (place % PAGE_FILES)
  const next = files[start + PAGE_FILES]
  const sum = (key: 'additions' | 'deletions'): number => files.reduce((total, file) => total + file[key], 0)
  const paths = files.filter((file) => !isFolder(file)).map(({ path }) => path)

  return (
    <div class="change-set">
      <div class="caption">
        {picks && paths.length > 0 && <Tick label="Apply all files" paths={paths} picks={picks} />}
        <span class="summary">
          {paths.length > 0 ? plural(paths.length, 'file') : 'No file'} changed {caption}
        </span>
        <Counts additions={sum('additions')} deletions={sum('deletions')} />
        <span class="spacer" />
        {children}
        <div class="switch" role="group" aria-label="Layout">
          {LAYOUTS.map(([name, label]) => (
            <button type="button" key={name} aria-pressed={name === layout} onClick={() => $diffLayout.set(name)}>
              {label}
            </button>
          ))}
        </div>
      </div>
      {files.length > 1 && (
        <FileTree
          files={files}
          chosen={chosen?.path}
          conflicts={conflicts}
          picks={picks}
          onChoose={(path) => setChosen({ path })}
        />
      )}
      <div class="diffs" tabIndex={0} role="group" aria-label="Diff">
        {files.length === 0 && <Empty title="Nothing to show" />}
        {files.slice(start, start + PAGE_FILES).map((file) => (
          <FileDiff
            key={file.path}
            listing={listing}
            file={file}
            chosen={file.path === chosen?.path ? chosen : undefined}
            hasMarkers={conflicts.includes(file.path)}
            tick={
              picks && !isFolder(file) ? (
                <Tick label={`Include ${file.path}`} paths={[file.path]} picks={picks} />
              ) : undefined
            }
          />
        ))}
        {next && (
          <button type="button" onClick={() => setChosen({ path: next.path })}>
            Go on to the other {plural(files.length - start - PAGE_FILES, 'file')}
          </button>
        )}
      </div>
    </div>
  )
}
