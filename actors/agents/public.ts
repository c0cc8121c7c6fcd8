// For the command line, which owns its process. The library installs no listener in a host's.
export { takeUnhandled } from './unhandled.ts'
