// Node 20 cannot run TypeScript, and the soak should get the production builds that vitest would not load.
export default {
  input: './test/soak/main.ts',
  platform: 'node',
  external: /^[^./]/,
  output: { dir: 'dist/scripts/soak', format: 'esm' },
}
