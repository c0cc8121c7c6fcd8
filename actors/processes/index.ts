export { findProgram } from './find-program.ts'
export { ProcessGroups } from './groups.ts'
export { type CommandResult, type ProcessSpec, runCommand } from './run.ts'
