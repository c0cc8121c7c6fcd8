export { type MeterOptions, meteredModel } from './meter.ts'
export { type ModelActorOptions, modelActor } from './model-actor.ts'
