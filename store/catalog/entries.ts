import type { Action } from '../../machines/model/action.ts'
import type { ProjectFolder } from '../../machines/model/files.ts'

export interface RegisteredAction extends Action {
  /** The file that it was read from, which `retry({ reload: true })` reads again. */
  file: string | null
  /** An archived action starts no work. */
  archived: boolean
}

export interface Project extends ProjectFolder {
  name: string
  automationProfile: string | null
  /** For a project on a remote: its address without credentials, which `path` repeats. */
  remote?: string
  branch?: string
}
