export type Input = typeof import('./requests.ts')

/** The schemas take longer to load than a `plan status` takes to run, so they wait until something needs checking. */
export function loadInput(): Promise<Input> {
  return import('./requests.ts')
}
