import type { Model } from './model.ts'
import { ALLOWANCE, type Label } from './samples.ts'

/** One line of the lifecycle as it was designed. Nothing here may be read off the chart: this is its second opinion. */
interface Row {
  from: (m: Model) => boolean
  does: (m: Model) => void
  /** Where the command succeeds and does nothing. Anywhere else outside `from`, it is refused. */
  idle?: (m: Model) => boolean
}

const among =
  (...spots: string[]) =>
  (m: Model) =>
    m.is(...spots)

const isOpen = (m: Model) => !m.isFinal && !m.is('committing')
const isStoppable = (m: Model) => m.isAtWork && !m.is('committing')
const validates = (m: Model) => m.is('execute/working') && m.finished === m.steps
const canFail = (m: Model) => m.is('checking', 'working', 'finishing') && !m.isBackingOff && !validates(m)
const isInStep = (m: Model) => m.isRunning && !m.isBackingOff
const isHeld = (m: Model) => m.is('paused') && m.approval === 'asked'
const needsPerson = (m: Model) => isHeld(m) || m.awaits === 'answer'
const canGoOn = (m: Model) => m.phase !== 'apply' && m.is('waiting', 'paused', 'strategize/complete')
const canExtend = among('execute/waiting', 'execute/complete', 'apply/constrained')
const hasNothingToDo = (m: Model) => canExtend(m) && m.finished === m.steps

const execute = (m: Model) => m.start('execute', m.is('complete') ? 'execute' : m.phase)

function reload(m: Model) {
  m.maxTokens = m.tokens + ALLOWANCE
  m.start('retry')
}

/** One retry is allowed, and a pause that is under way does not wait for it. */
function failForNow(m: Model) {
  if (m.is('checking') || m.retries > 0) return m.fail('transient')
  if (m.is('finishing') && !m.isRunning) return m.fail('transient', 'paused')
  m.fail('transient', m.is('finishing') ? 'finishing' : 'backoff')
  m.isBackingOff = true
  m.retries++
}

export const EXPECTATIONS: Record<Label, Row> = {
  strategize: {
    from: among('strategize/waiting', 'strategize/paused'),
    idle: among('strategize/complete'),
    does: (m) => m.start('strategize'),
  },
  execute: {
    from: (m) => canGoOn(m) && !needsPerson(m),
    idle: (m) => m.is('execute/complete') || needsPerson(m),
    does: execute,
  },
  apply: { from: among('execute/complete'), idle: among('applied'), does: (m) => m.start('apply', 'apply') },
  retry: { from: among('errored', 'constrained'), does: (m) => m.start('retry') },
  'retry --reload': { from: among('errored', 'constrained', 'waiting'), does: reload },
  'retry --reload with a new step': {
    from: among('apply/errored', 'apply/constrained'),
    does(m) {
      m.steps++
      m.go('waiting', 'execute')
      reload(m)
    },
  },
  resume: { from: among('waiting', 'paused', 'errored'), does: (m) => m.start('resume') },
  pause: { from: isStoppable, does: (m) => m.go(m.isRunning ? 'finishing' : 'paused') },
  'pause --now': { from: isStoppable, does: (m) => m.go('paused') },
  rollback: {
    from: (m) => isOpen(m) && m.checkpoints.length > 0,
    does: (m) => m.goBack('rollback', 'execute', m.checkpoints.findLast(({ kind }) => kind === 'base')!),
  },
  'rollback to a step': {
    from: (m) => isOpen(m) && m.finished > 0,
    does: (m) => m.goBack('rollback', 'execute', m.lineage().find(({ kind }) => kind === 'step')!),
  },
  replan: { from: isOpen, does: (m) => m.goBack('replan', 'strategize', null) },
  'correct --mode revert': {
    from: isOpen,
    does(m) {
      m.guidance.push(m.words)
      m.goBack('correct', 'strategize', m.lineage().findLast(({ kind }) => kind === 'step')?.parent ?? null)
      m.steps = m.finished
    },
  },
  'correct --mode append': {
    from: isOpen,
    does(m) {
      m.guidance.push(m.words)
      m.interventions.push('correct')
      if (m.approval === 'asked') m.approval = 'none'
      m.go('waiting', 'strategize')
    },
  },
  extend: { from: canExtend, does: (m) => m.extend() },
  prompt: { from: isOpen, does: (m) => m.prompt() },
  'prompt --run': {
    from: (m) => hasNothingToDo(m) || canGoOn(m),
    does(m) {
      if (hasNothingToDo(m)) m.extend()
      else m.prompt()
      if (!isHeld(m)) execute(m)
    },
  },
  'use --key from a clone': { from: (m) => m.variant.hasProject && !m.isAtWork && !m.isFinal, does() {} },
  sync: {
    from: (m) => m.phase !== 'strategize' && !m.isAtWork && !m.isFinal,
    does(m) {
      const edit = m.editProject()
      if (m.variant.hasProject && m.head) m.save('sync', edit)
    },
  },
  cancel: {
    from: isOpen,
    does(m) {
      m.interventions.push('cancel')
      m.go('cancelled')
    },
  },
  annotate: { from: () => true, does: (m) => (m.hostKeys[`note${Object.keys(m.hostKeys).length}`] = 1) },

  ADMIT: { from: among('starting'), does: (m) => m.go('checking') },
  CHECKED: { from: among('checking'), does: (m) => (m.isSpent ? m.fail('preflight') : m.go('working')) },
  'CHECKED and refused': { from: among('checking'), does: (m) => m.fail('preflight') },
  STRATEGIZED: {
    from: among('strategize/working'),
    does(m) {
      // A correction that finds both steps there already gets one of its own.
      Object.assign(m, { steps: Math.max(2, m.steps + 1), retries: 0 })
      m.go('complete')
      if (m.goesOn) m.go('checking', 'execute')
    },
  },
  STEP_START: {
    from: (m) => m.is('execute/working') && !m.isRunning && m.finished < m.steps,
    does(m) {
      if (!m.head) m.save('base', m.project)
      m.startStep()
    },
  },
  STEP_DONE: {
    from: isInStep,
    does(m) {
      m.finishStep()
      if (m.is('finishing')) m.go('paused')
      else if (m.finished < m.steps) m.startStep()
    },
  },
  'STEP_DONE with a question': {
    from: isInStep,
    does(m) {
      m.finishStep()
      m.go('paused')
      m.awaits = 'answer'
    },
  },
  'STEP_DONE over budget': {
    from: (m) => m.isRunning && m.is('working') && m.finished + 1 < m.steps,
    does(m) {
      m.tokens += ALLOWANCE
      m.finishStep()
      m.startStep()
    },
  },
  HOLD: {
    from: isInStep,
    does(m) {
      const wasPausing = m.is('finishing')
      // Children start from what the step has written, so that stays.
      if (m.variant.hasProject) m.save('partial', m.written)
      m.isRunning = false
      m.go('paused')
      if (!wasPausing) m.awaits = 'children'
    },
  },
  FIX: {
    from: validates,
    does(m) {
      m.steps++
      m.startStep()
    },
  },
  EXECUTED: { from: validates, does: (m) => m.go('complete') },
  FAILED: { from: canFail, does: (m) => m.fail('authentication') },
  'FAILED for now': {
    from: canFail,
    does(m) {
      m.dropTry()
      failForNow(m)
    },
  },
  'FAILED in one call': { from: isInStep, does: failForNow },
  'FAILED to validate': { from: validates, does: (m) => m.fail('validation') },
  'FAILED to merge': { from: among('apply/working'), does: (m) => m.fail('merge_conflict', 'constrained') },
  WAKE: {
    from: (m) => m.isBackingOff,
    does(m) {
      m.isBackingOff = false
      if (m.is('backoff')) m.go('working')
    },
  },
  INTEND: { from: (m) => m.is('apply/working') && m.variant.hasProject, does: (m) => m.go('committing') },
  WITHDRAW: {
    from: among('committing'),
    does(m) {
      m.editProject()
      m.go('working')
      m.holdsMerge = true
    },
  },
  APPLIED: {
    from: (m) => m.is(m.variant.hasProject ? 'committing' : 'apply/working'),
    does(m) {
      m.project = { ...m.head?.files, ...m.project }
      m.go('applied')
    },
  },
  INTERRUPT: { from: (m) => m.isAtWork, does: (m) => m.fail('interrupted') },
}
