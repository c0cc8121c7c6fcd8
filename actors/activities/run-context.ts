import type { Arguments } from '../../machines/model/action.ts'
import { Secrets } from '../../store/secrets.ts'
import type { Launch } from '../options.ts'

/** What the activities of one run share, from the gate or a backoff until the next stop. */
export class RunContext {
  /** What the plan's commands inherit. */
  readonly env: Launch['env']
  /** Fails the try that is under way. */
  failTry: ((error: unknown) => void) | undefined
  hasReadSecrets = false
  /** The top of the project's working tree, once a command has needed it. */
  projectRoot: Promise<string | undefined> | undefined
  /** The variables and commits that have been warned of. */
  readonly warned = new Set<string>()
  /** The commit on which `setup` last failed and was passed over. */
  setupFailedOn: string | undefined
  readonly #args: Arguments
  #secrets: Secrets | undefined

  constructor(env: Launch['env'], args: Arguments) {
    this.env = env
    this.#args = args
  }

  get secrets(): Secrets {
    if (!this.#secrets) {
      this.#secrets = new Secrets(process.env, this.env)
      this.#secrets.addArguments(this.#args)
    }
    return this.#secrets
  }
}
