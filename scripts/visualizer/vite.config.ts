import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { defineConfig } from 'vite'
import { layOut } from './chart/lay-out.ts'
import { stylesForFile } from './chart/plain-styles.ts'

const root = join(import.meta.dirname, 'page')
const layout = await layOut()
const read = (name: string): string => readFileSync(join(root, `styles/${name}.css`), 'utf8')
const styles = stylesForFile(read('theme'), read('chart'))

export default defineConfig({
  root,
  base: './',
  logLevel: 'warn',
  define: { LAYOUT: JSON.stringify(layout) },
  build: {
    outDir: join(import.meta.dirname, '../../dist/scripts/visualizer/page'),
    emptyOutDir: true,
    modulePreload: false,
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    license: { fileName: 'licenses.md' },
    rolldownOptions: { output: { entryFileNames: 'page.js', assetFileNames: 'page[extname]' } },
  },
  plugins: [
    {
      name: 'chart',
      generateBundle() {
        this.emitFile({ type: 'asset', fileName: 'chart.json', source: JSON.stringify({ layout, styles }) })
      },
    },
  ],
})
