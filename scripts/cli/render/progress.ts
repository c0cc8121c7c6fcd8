import type { WatchEvent } from '../../../index.ts'
import type { Screen } from './screen.ts'
import { cyan, dim, hanging, MARKS, quoted, type Text } from './text.ts'
import { brief, deadline, duration, plural } from './words.ts'

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'
const FRAME_MS = 80
/** Output that never ends its line is shown in pieces of this size. */
const MAX_HELD_LENGTH = 4096
/** With no line of status, quiet work is named after this long. A reminder comes later, and then ever more rarely. */
const QUIET_MS = { named: 1000, firstReminder: 10_000, longestPause: 300_000 }

const ACTIVITIES: Record<string, string> = {
  'strategize/processing': 'Choosing the steps',
  'execute/processing': 'Preparing the sandbox',
  'apply/processing': 'Applying',
}

/** Tells the story of a plan at work: a line for each step, its output, and on a terminal what is happening now. */
export class Progress {
  readonly #screen: Screen
  /** For a child plan: its name, which opens each of its lines. The line of status is left to the topmost plan. */
  readonly #child: string
  readonly #timer: NodeJS.Timeout | undefined
  #totalSteps: number
  #activity: Text = 'Starting'
  /** What the plan does between one piece of work and the next. */
  #stage: Text = 'Starting'
  #since = Date.now()
  #reminder: NodeJS.Timeout | undefined
  #step: Text = null
  /** Whose output is being shown. */
  #speaker: string | undefined
  #held = ''
  #calls = 0
  #isStopping = false

  constructor(screen: Screen, totalSteps: number, child: string) {
    this.#screen = screen
    this.#totalSteps = totalSteps
    this.#child = child
    if (screen.isLive && !child) this.#timer = setInterval(() => this.#draw(), FRAME_MS).unref()
  }

  show(event: WatchEvent): void {
    if (event.type === 'step.output') return this.#output(event.label, event.text)
    this.#flush()
    switch (event.type) {
      case 'plan.state_changed':
        if (this.#child && event.to.endsWith('/paused')) this.#finish(MARKS.warning, 'paused', '')
        this.#stage = ACTIVITIES[event.to] ?? this.#activity
        return this.#begin(this.#stage, event.at)
      case 'try.started':
        return this.#beginTry(event.label)
      case 'plan.applied':
        if (this.#child) this.#finish(MARKS.done, 'merged', plural(event.filesChanged, 'file'))
        return
      case 'plan.push_requested':
        return this.#begin('Pushing', event.at)
      case 'plan.warning':
        return this.#print(hanging(MARKS.warning, event.message))
      case 'steps.planned':
        this.#totalSteps = event.from + event.steps.length
        return
      case 'step.started':
        this.#step = [dim(`${event.stepIndex + 1}/${this.#totalSteps} `), event.name]
        this.#speaker = undefined
        this.#begin(this.#step, event.at)
        if (!this.#timer) this.#announce(event.name)
        this.#watchSilence(event.name)
        return
      case 'step.completed':
        this.#finish(MARKS.done, this.#step, duration(Date.parse(event.at) - this.#since))
        return this.#begin((this.#stage = 'Validating'), event.at)
      case 'validation.checked': {
        const mark = event.passed ? MARKS.done : event.mode === 'required' ? MARKS.failed : MARKS.warning
        this.#finish(mark, [dim('validation '), event.name], '')
        return this.#begin(this.#stage, event.at)
      }
      case 'error.recorded':
        if (this.#step) this.#finish(MARKS.failed, this.#step, brief(event.error.message.replace(/^Step ".*" /, '')))
        else if (this.#child) this.#finish(MARKS.failed, brief(event.error.message), '')
        return
      case 'retry.scheduled': {
        const notice = `Trying again in ${duration(event.delayMs)} (${event.retryCount} of ${event.maxRetries})`
        this.#print([['  ', dim(notice)]])
        return this.#begin('Waiting to try again', event.at)
      }
      case 'call.recorded':
        // A step may make thousands, so only the line of status counts them.
        this.#calls++
        return
      case 'wait.opened':
        clearTimeout(this.#reminder)
        if (event.reason !== 'timer' || event.until === undefined) return
        return this.#print([['  ', dim(`Sleeping until ${deadline(new Date(event.until).toISOString())}`)]])
      case 'approval.decided':
        return this.#print([['  ', dim([event.approved ? 'Approved' : 'Rejected', event.by && ` by ${event.by}`])]])
      case 'undo.requested':
        this.#step = null
        this.#speaker = undefined
        return this.#begin('Undoing', event.at)
      case 'undo.completed':
        // One that is skipped comes with a warning.
        if (!event.skipped) this.#finish(MARKS.done, [dim('undo '), event.name], '')
        return this.#begin('Undoing', event.at)
      case 'chunks.dropped':
        return this.#print([dim('  … output came too fast to show; `planchart plan logs` has it')])
      default:
    }
  }

  /** Shows no line of status until something begins. */
  hush(): void {
    this.#activity = null
  }

  stopping(): void {
    this.#isStopping = true
  }

  end(): void {
    clearInterval(this.#timer)
    clearTimeout(this.#reminder)
    this.#flush()
    if (this.#timer) this.#screen.setStatus(null)
  }

  #print(lines: Text[]): void {
    this.#screen.print(this.#child ? lines.map((line) => ['  ', dim(brief(this.#child)), ' ', line]) : lines)
  }

  #begin(activity: Text, at: string): void {
    clearTimeout(this.#reminder)
    this.#activity = activity
    this.#calls = 0
    this.#since = Date.parse(at)
  }

  #beginTry(label: string): void {
    this.#step = null
    this.#speaker = undefined
    this.#begin(label === 'strategize' ? 'Choosing the steps' : label, new Date().toISOString())
    // A setup has no line at its end, as the others do, and is often the longest wait.
    if (label === 'setup' && !this.#timer) this.#announce(label)
    this.#watchSilence(label)
  }

  #watchSilence(speaker: string, afterMs?: number): void {
    clearTimeout(this.#reminder)
    if (this.#timer) return
    const isNamed = this.#speaker !== undefined
    const pauseMs = isNamed ? (afterMs ?? QUIET_MS.firstReminder) : QUIET_MS.named
    this.#reminder = setTimeout(() => {
      if (isNamed) this.#print([dim(`  … ${brief(speaker)} is still at work, ${duration(Date.now() - this.#since)}`)])
      else this.#announce(speaker)
      this.#watchSilence(speaker, isNamed ? Math.min(2 * pauseMs, QUIET_MS.longestPause) : undefined)
    }, pauseMs).unref()
  }

  #finish(mark: Text, title: Text, remark: string): void {
    clearTimeout(this.#reminder)
    this.#print([[mark, ' ', title, remark && dim(`  ${remark}`)]])
    this.#step = null
    this.#speaker = undefined
  }

  #announce(speaker: string): void {
    this.#flush()
    this.#speaker = speaker
    this.#print([[MARKS.busy, ' ', this.#step ?? speaker]])
  }

  #output(speaker: string, text: string): void {
    if (speaker !== this.#speaker) this.#announce(speaker)
    const lines = (this.#held + text).split('\n')
    this.#held = lines.pop() ?? ''
    this.#print(lines.map(quoted))
    if (lines.length > 0) this.#watchSilence(speaker)
    if (this.#held.length > MAX_HELD_LENGTH) this.#flush()
  }

  #flush(): void {
    if (this.#held !== '') this.#print([quoted(this.#held)])
    this.#held = ''
  }

  #draw(): void {
    if (this.#activity === null) return
    const now = Date.now()
    const spinner = cyan(SPINNER.charAt(Math.floor(now / FRAME_MS) % SPINNER.length))
    const elapsed = now - this.#since >= 1000 && `  ${duration(now - this.#since)}`
    const calls = this.#calls > 0 && `  ${plural(this.#calls, 'call')}`
    const status = [this.#activity, dim([elapsed, calls, this.#held && `  ${this.#held}`])]
    this.#screen.setStatus([spinner, ' ', this.#isStopping ? 'Pausing. Press Ctrl-C again to leave at once' : status])
  }
}
