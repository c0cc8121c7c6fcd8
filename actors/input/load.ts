export type Input = typeof import('./requests.ts')

let loading: Promise<Input> | undefined

/** The schemas take longer to load than a `plan status` takes to run, so they wait until something needs checking. */
export function loadInput(): Promise<Input> {
  return (loading ??= import('./requests.ts'))
}
