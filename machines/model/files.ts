/** A plan's files at one moment. Both ids name commits in the project's object store. */
export interface Revision {
  commit: string
  /** The snapshot of the project that these files are merged from. */
  base: string
}

export interface FileChange {
  /** Relative to the repository's root. */
  path: string
  status: 'added' | 'modified' | 'deleted'
}

/** A rename is listed as two files: the old one, deleted and with no lines counted, and the new one, added. */
export interface FileDiff extends FileChange {
  /** Lines. A binary file has none, and a renamed one counts them against its old self. */
  additions: number
  deletions: number
  binary: boolean
  /** In octal as git writes it, with the real permission bits: `100644`, `100600`, or `040755` for a folder. */
  oldMode: string | null
  newMode: string | null
  renamedFrom: string | null
}

/** A part of a plan's changes, by paths from the repository's root. */
export interface Selection {
  only?: string[]
  except?: string[]
}

export interface ProjectFolder {
  path: string
  /** Globs of ignored files that a sandbox needs all the same. */
  include: string[]
}

/** A project that is a branch on a git remote. */
export interface RemoteBranch {
  /** Without any credentials. */
  url: string
  branch: string
}

/** The commit that a plan starts from, in place of the project's files on disk. */
export interface Base {
  /** As it was given. */
  ref: string
  commit: string
}

/** What tells a project apart from another one put at the same path. */
export interface ProjectIdentity {
  /** Where the project lies below its repository's root; empty at the root. */
  subfolder: string
  /** Null for a plain folder. */
  git: {
    /** The inode and birth time of the `.git` folder. */
    fingerprint: string
    /** Commits to know its history by: the oldest that was seen, and the newest, which a shallow clone may have. */
    rootCommits: string[]
    /** Whether the history goes on behind them. A digest of the origin's address then stands in for its roots. */
    shallow: boolean
    origin: string | null
  } | null
}

export type ApplyMode = { kind: 'commit' } | { kind: 'no-commit' } | { kind: 'branch'; name: string }

/** The commits between which a change lies. */
export interface Change {
  before: string
  after: string
}

/** All that is needed to write an apply, and to finish or undo it after a crash. */
export interface ApplyIntent {
  /** Marks the lock files that this apply takes, so that no one else's are ever removed. */
  token: string
  /** The project's files before and after; null when the checkout is left alone. */
  files: Change | null
  /** The ref to move, and the commits that it moves between; null when nothing is committed. */
  ref: { name: string; from: string | null; to: string } | null
  /** On a remote: the commits that the plan's fence moves between, in the same push as the ref. */
  fence?: { from: string | null; to: string }
  /** With no `files`: what it does to the branch. */
  change?: Change
  branch: string | null
  filesChanged: number
  filesLeftOut?: number
  commits?: number
}

export interface Push {
  state: 'due' | 'done' | 'failed'
  remote: string | null
  error: string | null
}

export interface Applied {
  branch: string | null
  /** Null when nothing changed, or when the changes were left uncommitted. */
  commit: string | null
  filesChanged: number
  /** Set if only a part was applied. */
  filesLeftOut?: number
  /** Set if there are several, of which `commit` is the last. */
  commits?: number
  /** Set once a push has been asked for. */
  push?: Push
}
