/** Whether a plan goes on by itself: always, never, or when the strategy's confidence is at least this. */
export type Autonomy = 'auto' | 'ask' | number

export interface Profile {
  name: string
  description?: string
  execute: Autonomy
  step: Autonomy
  apply: Autonomy
}

export const DEFAULT_PROFILE = 'manual'

export const BUILTIN_PROFILES: readonly Profile[] = [
  { name: 'manual', execute: 'ask', step: 'auto', apply: 'ask' },
  { name: 'review', execute: 'auto', step: 'ask', apply: 'ask' },
  { name: 'cautious', execute: 0.7, step: 0.7, apply: 'ask' },
  { name: 'trusted', execute: 'auto', step: 'auto', apply: 'ask' },
  { name: 'ci', execute: 'auto', step: 'auto', apply: 'auto' },
]

/** CleverAgents' names for the built-in profiles. */
export const PROFILE_ALIASES: ReadonlyMap<string, string> = new Map([
  ['supervised', 'manual'],
  ['auto', 'trusted'],
  ['full-auto', 'ci'],
])

/** An unknown confidence never meets a threshold. */
export function allows(autonomy: Autonomy, confidence: number | null): boolean {
  if (typeof autonomy === 'number') return confidence !== null && confidence >= autonomy
  return autonomy === 'auto'
}
