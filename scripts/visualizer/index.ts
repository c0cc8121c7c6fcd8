/** `planchart/visualizer`: the live page on a runtime of your own, and the chart as a file. */

export { type ChartFormat, exportChart } from './chart/export.ts'
export {
  type Authorization,
  type VisualizerHandler,
  type VisualizerHandlerOptions,
  visualizerHandler,
} from './server/handler.ts'
export { serveVisualizer, type Visualizer, type VisualizerOptions } from './server/serve.ts'
