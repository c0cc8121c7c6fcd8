import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { Icon } from '../parts/icon.tsx'
import { LongList } from '../parts/long-list.tsx'
import { Counts, kindOf } from './file.tsx'
import { type File, isFolder } from './listing.ts'
import { type Picks, Tick } from './tick.tsx'

interface Entry {
  name: string
  /** A folder's ends in a slash. */
  path: string
  depth: number
  /** Itself, or all that is in it. */
  files: File[]
}

/** The entries below a folder, in order. One that holds only another folder shares a line with it. */
function entriesOf(files: File[], folded: ReadonlySet<string>, above = '', depth = 0): Entry[] {
  const groups = new Map<string, File[]>()
  for (const file of files) {
    const name = /^[^/]+\/?/.exec(file.path.slice(above.length))?.[0]
    if (name)
      groups
        .set(name, groups.get(name) ?? [])
        .get(name)
        ?.push(file)
  }
  return [...groups].flatMap(([name, inside]) => {
    const entry = { name, path: above + name, depth, files: inside }
    if (!name.endsWith('/')) return [entry]
    const below = entriesOf(inside, folded, entry.path, depth + 1)
    const [first] = below
    if (!first?.path.endsWith('/') || first.files.length < inside.length) {
      return folded.has(entry.path) ? [entry] : [entry, ...below]
    }
    return below.map((each) => ({
      ...each,
      name: each === first ? name + each.name : each.name,
      depth: each.depth - 1,
    }))
  })
}

interface Props {
  files: File[]
  chosen?: string
  conflicts: string[]
  picks?: Picks
  onChoose: (path: string) => void
}

export function FileTree({ files, chosen, conflicts, picks, onChoose }: Props): VNode {
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set())
  const entries = useMemo(() => entriesOf(files, folded), [files, folded])
  const fold = (path: string): void =>
    setFolded(new Set(folded.has(path) ? [...folded].filter((each) => each !== path) : [...folded, path]))

  return (
    <div class="file-tree" style={{ '--entries': entries.length }}>
      <LongList label="Files" items={entries} rowHeight={26}>
        {({ name, path, depth, files: inside }) => {
          const file = inside.length === 1 && inside[0]?.path === path ? inside[0] : undefined
          const paths = inside.filter((each) => !isFolder(each)).map((each) => each.path)
          return (
            <li key={path} style={{ '--depth': depth }} aria-current={path === chosen || undefined}>
              {picks && paths.length > 0 && <Tick label={`Apply ${path}`} paths={paths} picks={picks} />}
              <button
                type="button"
                class="bare"
                title={file ? `${path}, ${kindOf(file)}` : path}
                aria-expanded={file ? undefined : !folded.has(path)}
                onClick={() => (file ? onChoose(path) : fold(path))}
              >
                <Icon name={conflicts.includes(path) ? 'constrained' : file ? kindOf(file) : 'chevron'} />
                <span class="name">{name}</span> {file && <Counts {...file} />}
              </button>
            </li>
          )
        }}
      </LongList>
    </div>
  )
}
