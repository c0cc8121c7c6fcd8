import type { Model } from './model.ts'
import type { Label } from './samples.ts'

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
const canFail = (m: Model) => m.is('checking', 'working', 'finishing') && !validates(m)

export const EXPECTATIONS: Record<Label, Row> = {
  strategize: {
    from: among('strategize/waiting', 'strategize/paused'),
    idle: among('strategize/complete'),
    does: (m) => m.start('strategize'),
  },
  execute: {
    from: (m) => m.phase !== 'apply' && m.is('waiting', 'paused', 'strategize/complete') && m.approval !== 'asked',
    idle: (m) => m.is('execute/complete') || (m.is('paused') && m.approval === 'asked'),
    does: (m) => m.start('execute', m.is('complete') ? 'execute' : m.phase),
  },
  apply: { from: among('execute/complete'), idle: among('applied'), does: (m) => m.start('apply', 'apply') },
  retry: { from: among('errored', 'constrained'), does: (m) => m.start('retry') },
  'retry --reload': { from: among('errored', 'constrained', 'waiting'), does: (m) => m.start('retry') },
  'retry --reload with a new step': {
    from: among('apply/errored', 'apply/constrained'),
    does(m) {
      m.steps++
      m.go('waiting', 'execute')
      m.start('retry')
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
  CHECKED: { from: among('checking'), does: (m) => m.go('working') },
  'CHECKED and refused': { from: among('checking'), does: (m) => m.fail('preflight') },
  STRATEGIZED: {
    from: among('strategize/working'),
    does(m) {
      Object.assign(m, { steps: 2, retries: 0 })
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
    from: (m) => m.isRunning,
    does(m) {
      m.finishStep()
      if (m.is('finishing')) m.go('paused')
      else if (m.finished < m.steps) m.startStep()
    },
  },
  EXECUTED: { from: validates, does: (m) => m.go('complete') },
  FAILED: { from: canFail, does: (m) => m.fail('authentication') },
  'FAILED for now': {
    from: canFail,
    does(m) {
      if (m.is('checking') || m.retries > 0) return m.fail('transient')
      if (m.is('finishing')) return m.fail('transient', 'paused')
      m.fail('transient', 'backoff')
      m.retries++
    },
  },
  'FAILED to validate': { from: validates, does: (m) => m.fail('validation') },
  'FAILED to merge': { from: among('apply/working'), does: (m) => m.fail('merge_conflict', 'constrained') },
  WAKE: { from: among('backoff'), does: (m) => m.go('working') },
  INTEND: { from: (m) => m.is('apply/working') && m.variant.hasProject, does: (m) => m.go('committing') },
  WITHDRAW: {
    from: among('committing'),
    does(m) {
      m.editProject()
      m.go('working')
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
