export function plural(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`
  return ms < 3_600_000 ? `${(ms / 60_000).toFixed(1)} min` : `${(ms / 3_600_000).toFixed(1)} h`
}

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' })
const MINUTE = new Intl.DateTimeFormat(undefined, { timeStyle: 'short', hourCycle: 'h23' })
const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' })

export function clock(at: string): string {
  return CLOCK.format(new Date(at))
}

/** The time if it is today, and otherwise the day. */
export function when(at: string): string {
  const date = new Date(at)
  return (date.toDateString() === new Date().toDateString() ? MINUTE : DAY).format(date)
}

/** The end of an id, which the CLI takes in place of the whole. */
export function short(id: string): string {
  return id.slice(-6)
}

/** Nearly every name is in the default namespace, and saying so is noise. */
export function bare(name: string): string {
  return name.replace(/^local\//, '')
}

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short', hourCycle: 'h23' })
const RELATIVE = new Intl.RelativeTimeFormat('en')
const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const

export function moment(at: string): string {
  return MOMENT.format(new Date(at))
}

/** Such as "in 3 days", or "5 minutes ago". */
export function fromNow(at: string, now: number): string {
  const ms = Date.parse(at) - now
  const [unit, unitMs] = UNITS.find(([, each]) => Math.abs(ms) >= 1.5 * each) ?? (['second', 1000] as const)
  return RELATIVE.format(Math.round(ms / unitMs), unit)
}

/** Siblings often share a title, so a child's name comes first. */
export function nameOf({ title, childName }: { title: string; childName?: string }): string {
  return childName ? `${childName}: ${bare(title)}` : bare(title)
}
