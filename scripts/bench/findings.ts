export interface Figure {
  label: string
  unit: string
  median: number
  min: number
  max: number
  runs: number
}

export interface Target {
  label: string
  value: number
  unit: '×' | ' MB' | ''
  sense: '≥' | '≤'
  bound: number
}

/** What one row of the benchmark found. */
export interface Findings {
  work: string
  figures: Figure[]
  targets: Target[]
  /** What could not be measured, and why. */
  skipped?: string
}

export interface Result extends Findings {
  machine: string
}

export function median(samples: number[]): number {
  const sorted = samples.toSorted((a, b) => a - b)
  const middle = (sorted.length - 1) / 2
  return (Number(sorted[Math.floor(middle)]) + Number(sorted[Math.ceil(middle)])) / 2
}

export function figure(label: string, unit: string, samples: number[]): Figure {
  const [min, max] = [Math.min(...samples), Math.max(...samples)]
  return { label, unit, median: median(samples), min, max, runs: samples.length }
}

/** A target for one median over another. There is none if either was not measured. */
export function ratio(
  label: string,
  [ours, theirs]: (Figure | undefined)[],
  goal: Pick<Target, 'sense' | 'bound'>,
): Target[] {
  return ours && theirs ? [{ label, value: ours.median / theirs.median, unit: '×', ...goal }] : []
}

export function isMet({ value, sense, bound }: Target): boolean {
  return sense === '≥' ? value >= bound : value <= bound
}
