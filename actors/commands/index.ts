export { findProgram } from './find-program.ts'
export { ProcessGroups } from './groups.ts'
export { type Command, type CommandResult, runCommand } from './run.ts'
