/** `planchart/testing`: for testing hosts, and stores of your own. */

export { storeCompliance } from '../store/compliance.ts'
export { type ManualClock, manualClock } from './manual-clock.ts'
