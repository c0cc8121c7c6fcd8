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
const isStoppable = (m: Model) => m.isAtWork && !m.is('committing', 'undoing')
const isSteerable = (m: Model) => isOpen(m) && m.undoing === null
const isWaiting = (m: Model) => m.awaits === 'signal' || m.awaits === 'approval'
const validates = among('execute/validating')
const isInValidation = (m: Model) => validates(m) || (m.is('validating') && m.variant.validations === 'at apply')
const canFail = (m: Model) => m.isAtWork && m.activity !== null && !m.isBackingOff && !isInValidation(m)
const isInStep = (m: Model) => m.isRunning && !m.isBackingOff
const isHeld = (m: Model) => m.is('paused') && m.approval === 'asked'
const needsPerson = (m: Model) => isHeld(m) || m.awaits === 'answer' || isWaiting(m)
const canGoOn = (m: Model) => m.phase !== 'apply' && m.is('waiting', 'paused', 'strategize/complete')
const canExtend = among('execute/waiting', 'execute/complete', 'apply/constrained')
const isRestingInExecute = (m: Model) =>
  m.undoing === null && (canExtend(m) || m.is('execute/paused', 'execute/errored'))
const canEdit = (m: Model) => m.is('strategize/complete') || isRestingInExecute(m)
const hasNothingToDo = (m: Model) => canExtend(m) && m.finished === m.steps

const execute = (m: Model) => m.start('execute', m.is('complete') ? 'execute' : m.phase)

function reload(m: Model) {
  m.maxTokens = m.tokens + ALLOWANCE
  m.start('retry')
}

/** One retry is allowed, and a pause that is under way does not wait for it. */
function failForNow(m: Model) {
  if (m.is('checking', 'undoing') || m.retries > 0) return m.fail('transient')
  if (m.is('finishing') && !m.isRunning) return m.fail('transient', 'paused')
  m.fail('transient', m.is('finishing') ? 'finishing' : 'backoff')
  m.isBackingOff = true
  m.retries++
}

function suspension(reason: 'signal' | 'approval'): Row {
  return {
    from: (m) => Boolean(m.variant.hasWaits) && isInStep(m) && !m.hasWaited,
    does(m) {
      const wasPausing = m.is('finishing')
      m.go('paused')
      Object.assign(m, { hasWaited: true, awaits: wasPausing ? null : reason })
    },
  }
}

/** Either way the step goes on, with the verdict as a result. */
function verdict(move: string): Row {
  return {
    from: (m) => m.awaits === 'approval',
    does(m) {
      m.interventions.push(move)
      m.go('starting')
    },
  }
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
  resume: {
    from: (m) => m.is('waiting', 'paused', 'errored') && !isWaiting(m),
    idle: isWaiting,
    does: (m) => m.start('resume'),
  },
  recover: {
    from: (m) => m.is('errored') && m.owesBackoff && m.errors.at(-1)?.errorCategory === 'interrupted',
    does(m) {
      m.retries = 0
      m.go('starting')
    },
  },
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
    from: isSteerable,
    does(m) {
      m.guidance.push(m.words)
      m.goBack('correct', 'strategize', m.lineage().findLast(({ kind }) => kind === 'step')?.parent ?? null)
      m.steps = m.finished
    },
  },
  'correct --mode append': {
    from: isSteerable,
    does(m) {
      m.guidance.push(m.words)
      m.interventions.push('correct')
      if (m.approval === 'asked') m.approval = 'none'
      const { isWriting } = m
      m.go('waiting', 'strategize')
      if (isWriting) m.activity = 'restoring'
    },
  },
  extend: { from: canExtend, does: (m) => m.extend() },
  'edit the next step': {
    from: canEdit,
    does(m) {
      const { warnings } = m
      m.interventions.push('edit')
      Object.assign(m, { approval: 'none', tries: 0, retries: 0, fixes: 0 })
      if (m.phase !== 'strategize' && m.awaits !== 'answer') m.go('waiting', 'execute')
      // With a new step, nothing that failed is going to run again.
      if (m.finished === m.steps) Object.assign(m, { steps: m.steps + 1, warnings })
    },
  },
  'edit a later step': {
    from: (m) => canEdit(m) && m.finished + 1 < m.steps,
    does: (m) => m.interventions.push('edit'),
  },
  'edit the last step away': {
    from: (m) => m.is('execute/errored') && m.finished === 1 && m.steps === 2,
    does(m) {
      const { warnings } = m
      EXPECTATIONS['edit the next step'].does(m)
      // A step that takes its place is another, with a key of its own.
      Object.assign(m, { steps: 1, warnings, era: m.era + 1 })
    },
  },
  validate: {
    from: (m) => isRestingInExecute(m) && m.head !== null && m.finished === m.steps && m.awaits !== 'answer',
    does: (m) => m.start('validate', 'execute'),
  },
  checkpoint: {
    from: (m) => m.variant.hasProject && m.head !== null && !m.isAtWork && !m.isFinal,
    does: (m) => m.save('manual', {}),
  },
  prompt: { from: isSteerable, does: (m) => m.prompt() },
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
      if (m.hasUndos) m.undo('cancel')
      else m.go('cancelled')
    },
  },
  'apply --push': {
    from: (m) => m.is('applied') && m.variant.hasProject && !m.variant.isChild && !m.isPushed,
    does: (m) => (m.isPushed = true),
  },
  undo: { from: (m) => m.is('applied') && !m.variant.isChild, does: () => {} },
  signal: { from: (m) => m.awaits === 'signal', does: (m) => (m.awaits = null) },
  approve: verdict('approve'),
  reject: verdict('reject'),
  annotate: { from: () => true, does: (m) => (m.hostKeys[`note${Object.keys(m.hostKeys).length}`] = 1) },

  ADMIT: { from: among('starting'), does: (m) => m.go(m.undoing ? 'undoing' : 'checking') },
  CHECKED: {
    from: among('checking'),
    does(m) {
      if (m.isSpent) return m.fail('preflight')
      m.go(m.owesBackoff ? 'backoff' : 'working')
      Object.assign(m, { isBackingOff: m.owesBackoff, owesBackoff: false })
    },
  },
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
  PREPARED: {
    from: (m) => m.is('preparing') && !m.hasDiverged,
    does(m) {
      if (!m.head) m.save('base', m.project)
      m.isWriting = m.variant.hasProject
      m.carryOn()
    },
  },
  STEP_DONE: {
    from: isInStep,
    does(m) {
      m.finishStep()
      if (m.is('finishing')) m.go('paused')
      else if (m.variant.hasSetup && m.finished < m.steps) m.activity = 'preparing'
      else m.carryOn()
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
      m.carryOn()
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
      m.hasHeldChild = true
      if (!wasPausing) m.awaits = 'children'
    },
  },
  'SUSPEND for a signal': suspension('signal'),
  'SUSPEND for approval': suspension('approval'),
  DIVERGED: {
    from: (m) => Boolean(m.variant.hasCalls) && isInStep(m) && m.tries > 1 && !m.hasDropped,
    does(m) {
      Object.assign(m, { hasDiverged: true, isRunning: false, activity: 'preparing' })
      if (m.is('finishing')) m.go('paused')
    },
  },
  DROPPED: {
    from: (m) => m.is('preparing') && m.hasDiverged,
    does(m) {
      Object.assign(m, { hasDiverged: false, hasDropped: true, hasWaited: false })
      if (m.hasUndos) m.undo('drop')
    },
  },
  FORGET: { from: (m) => Boolean(m.variant.hasWaits) && m.is('strategizing'), does: (m) => (m.hasDropped = true) },
  UNDONE: {
    from: among('undoing'),
    does(m) {
      m.go({ cancel: 'cancelled', drop: 'checking' }[String(m.undoing)] ?? 'waiting')
      m.undoing = null
    },
  },
  CHILD_DONE: {
    from: (m) => m.awaits === 'children' && m.hasHeldChild,
    does(m) {
      m.hasHeldChild = false
      m.save('child', m.variant.hasProject ? { 'child.txt': 'done' } : {})
    },
  },
  FIX: {
    from: (m) => validates(m) && m.fixes < m.variant.fixAttempts,
    does: (m) => Object.assign(m, { steps: m.steps + 1, fixes: m.fixes + 1, isWriting: false, activity: 'preparing' }),
  },
  'FIX with no attempt left': {
    from: (m) => validates(m) && m.fixes >= m.variant.fixAttempts,
    does: (m) => m.fail('validation'),
  },
  EXECUTED: { from: validates, does: (m) => m.finishExecute() },
  FAILED: { from: canFail, does: (m) => m.fail('authentication') },
  'FAILED for now': {
    from: canFail,
    does(m) {
      m.dropTry()
      failForNow(m)
    },
  },
  'FAILED in one call': {
    from: (m) => isInStep(m) || (isInValidation(m) && m.retries === 0),
    does(m) {
      const { activity } = m
      failForNow(m)
      if (m.isBackingOff) m.activity = activity
      m.holdsMerge = m.phase === 'apply' && m.project['theirs.txt'] !== m.head?.files['theirs.txt']
    },
  },
  'FAILED of a recorded failure': {
    from: (m) => Boolean(m.variant.hasWaits) && isInStep(m) && m.tries === 1,
    does: (m) => m.fail('authentication'),
  },
  'FAILED to validate': {
    from: isInValidation,
    does: (m) => m.fail('validation', m.phase === 'apply' ? 'constrained' : 'errored'),
  },
  'FAILED to merge': {
    from: (m) => m.is(m.variant.hasProject ? 'merging' : 'apply/validating'),
    does: (m) => m.fail('merge_conflict', 'constrained'),
  },
  WAKE: {
    from: (m) => m.isBackingOff,
    does(m) {
      m.isBackingOff = false
      // What waited in one of its calls goes on, and other work starts again from the top.
      if (!m.activity) return m.go('working')
      if (m.is('backoff')) m.spot = 'working'
      m.retries--
    },
  },
  LOCKED: { from: among('locking'), does: (m) => (m.activity = 'merging') },
  MERGED: { from: among('merging'), does: (m) => (m.activity = 'validating') },
  PASSED: {
    from: among('apply/validating'),
    does(m) {
      if (m.variant.isChild) m.activity = 'offering'
      else m.go(m.variant.hasProject ? 'committing' : 'applied')
    },
  },
  WITHDRAW: {
    from: among('committing', 'offering'),
    does(m) {
      m.editProject()
      m.go('working')
      m.activity = 'merging'
    },
  },
  APPLIED: {
    from: among('committing', 'offering'),
    does(m) {
      m.project = { ...m.head?.files, ...m.project }
      m.go('applied')
    },
  },
  RESTORED: { from: among('restoring'), does: (m) => (m.activity = null) },
  INTERRUPT: {
    from: (m) => m.isAtWork,
    does(m) {
      m.owesBackoff ||= m.isBackingOff
      m.fail('interrupted')
    },
  },
}
