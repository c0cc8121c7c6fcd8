import type { OutputFormat } from '../../../store/catalog/actor-types.ts'
import { aider } from './aider.ts'
import { claudeCode } from './claude-code.ts'
import { codex } from './codex.ts'
import type { Dialect } from './dialect.ts'
import { gemini } from './gemini.ts'

const text: Dialect = { reports: 'nothing', listen: () => ({ finish: () => ({}) }) }

export const DIALECTS: Record<OutputFormat, Dialect> = { text, 'claude-code': claudeCode, codex, gemini, aider }
