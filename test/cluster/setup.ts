import type { TestProject } from 'vitest/node'
import { startServer } from '../../scripts/soak/cluster/server.ts'

declare module 'vitest' {
  interface ProvidedContext {
    serverUrl: string
  }
}

export default async function setup(project: TestProject) {
  const server = await startServer()
  project.provide('serverUrl', server.url)
  return () => server.remove()
}
