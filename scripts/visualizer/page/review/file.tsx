import type { VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { Icon } from '../parts/icon.tsx'
import { useRequest } from '../state/use-request.ts'
import { plural } from '../words.ts'
import { Code } from './code.tsx'
import { readPatch } from './lines.ts'
import { type File, isFolder, type Listing, patchOf } from './listing.ts'
import { WhenNear } from './when-near.tsx'

/** A file with more changed lines than this starts folded, so that it does not bury the others. */
const MAX_OPEN_LINES = 600
const TYPES: Record<string, string> = { '120': 'link', '160': 'submodule', '040': 'folder', '100': 'file' }

export function kindOf({ status, renamedFrom }: File): string {
  return renamedFrom === null ? status : 'renamed'
}

/** What the lines cannot show. */
function tagsOf({ oldMode, newMode, binary }: File): string[] {
  const [was, is] = [oldMode, newMode].map((mode) => mode && TYPES[mode.slice(0, 3)])
  const [before, after] = [oldMode?.slice(3), newMode?.slice(3)]
  const type = is ?? was
  const tags = [
    binary && 'binary',
    was && is && was !== is ? `${was} → ${is}` : type !== 'file' && type,
    was === is && before !== after && `mode ${before} → ${after}`,
    !was && !['644', '000'].includes(`${after}`) && (is === 'file' || after !== '755') && `mode ${after}`,
  ]
  return tags.filter((tag) => typeof tag === 'string')
}

export function Counts({ additions, deletions }: Pick<File, 'additions' | 'deletions'>): VNode {
  return (
    <span class="counts">
      {additions > 0 && <span class="added">+{additions.toLocaleString('en')}</span>}{' '}
      {deletions > 0 && <span class="removed">−{deletions.toLocaleString('en')}</span>}
    </span>
  )
}

function Lines({ listing, file: { path, status, renamedFrom } }: { listing: Listing; file: File }): VNode {
  const { value, problem } = useRequest(
    async (signal) => {
      const { patch, isCut } = await patchOf(listing, path, signal)
      return { listing, isCut, ...readPatch(isCut ? '' : patch, path) }
    },
    [listing],
  )
  if (problem) return <p class="remark problem">{problem}</p>
  if (!value)
    return (
      <div class="placeholder" aria-busy="true">
        Loading…
      </div>
    )
  if (value.lines.length > 0) {
    return (
      <div aria-busy={value.listing !== listing}>
        <Code
          lines={value.lines}
          pairs={value.pairs}
          path={path}
          hasTwoSides={status === 'modified' || renamedFrom !== null}
        />
      </div>
    )
  }
  return (
    <p class="remark">
      {value.isCut ? 'Its changes take over 16 MiB.' : 'Its text is not UTF-8.'} <code>planchart plan diff</code> prints
      them.
    </p>
  )
}

function remarkOn(file: File): string {
  if (isFolder(file)) return 'Only the folder itself has changed.'
  if (file.binary) return 'A binary file has no lines to show.'
  return kindOf(file) === 'modified' || file.renamedFrom !== null ? 'Its contents are unchanged.' : 'The file is empty.'
}

interface Props {
  listing: Listing
  file: File
  /** A new value each time that the file is chosen in the tree. */
  chosen?: object
  hasMarkers: boolean
  tick?: VNode
}

export function FileDiff({ listing, file, chosen, hasMarkers, tick }: Props): VNode {
  const { path, renamedFrom } = file
  const count = file.additions + file.deletions
  const [isOpen, setOpen] = useState(count <= MAX_OPEN_LINES)
  const section = useRef<HTMLElement>(null)
  useLayoutEffect(() => {
    if (!chosen) return
    setOpen(true)
    section.current?.closest('.diffs')?.scrollTo({ top: section.current.offsetTop })
  }, [chosen])

  return (
    <section ref={section} class="file" aria-label={path}>
      <header>
        {tick}
        <button type="button" class="bare" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          <Icon name="chevron" />
          <code>
            {renamedFrom !== null && <span class="muted">{renamedFrom} → </span>}
            {path}
          </code>
        </button>
        {hasMarkers && <span class="tag toned is-constrained">conflict markers</span>}
        {[...(kindOf(file) === 'modified' ? [] : [kindOf(file)]), ...tagsOf(file)].map((tag) => (
          <span key={tag} class="tag">
            {tag}
          </span>
        ))}
        <Counts {...file} />
      </header>
      {isOpen && count === 0 && <p class="remark">{remarkOn(file)}</p>}
      {isOpen && count > 0 && (
        <WhenNear lines={Math.min(count, MAX_OPEN_LINES) + 4}>
          <Lines listing={listing} file={file} />
        </WhenNear>
      )}
      {!isOpen && count > MAX_OPEN_LINES && (
        <button type="button" class="bare remark" onClick={() => setOpen(true)}>
          Show {plural(count, 'changed line')}
        </button>
      )}
    </section>
  )
}
