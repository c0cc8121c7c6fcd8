export { type DurableModelOptions, durableModel } from './durable-model.ts'
export { type DurableToolsOptions, durableTools } from './durable-tools.ts'
export { type MeterOptions, meteredModel } from './meter.ts'
export { type ModelActorOptions, modelActor } from './model-actor.ts'
