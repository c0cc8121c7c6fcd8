import { execFileSync } from 'node:child_process'
import { chromium } from 'playwright-core'
import type { TestProject } from 'vitest/node'

declare module 'vitest' {
  interface ProvidedContext {
    browser: string
  }
}

/** One browser serves every test, each in a context of its own. */
export default async function launch(project: TestProject) {
  const executablePath = process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium']).toString().trim()
  const server = await chromium.launchServer({
    executablePath,
    host: '127.0.0.1',
    args: ['--disable-gpu', '--disable-quic'],
  })
  project.provide('browser', server.wsEndpoint())
  return () => server.close()
}
