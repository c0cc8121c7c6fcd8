/** Whole from 100 up, and otherwise to three digits. */
export function quantity(value: number): string {
  const precision = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 }
  return value.toLocaleString('en-US', precision)
}
