import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'

/** The benchmark runs from `dist/`, but its peers and results belong to the checkout. */
export const ROOT = dirname(createRequire(import.meta.url).resolve('planchart/package.json'))
export const PEERS = join(ROOT, 'scripts/bench/peers')
