import { atom, type WritableAtom } from 'nanostores'

/** A choice that the browser remembers. */
function remembered<Value extends string>(key: string, initial: Value): WritableAtom<Value> {
  const $value = atom((localStorage.getItem(key) as Value | null) ?? initial)
  $value.listen((value) => localStorage.setItem(key, value))
  return $value
}

const hasRoomForChart = matchMedia('(width >= 1060px) and (height >= 860px)').matches

export const $theme = remembered<'system' | 'light' | 'dark'>('theme', 'system')
export const $chart = remembered<'open' | 'folded'>('planchart.chart', hasRoomForChart ? 'open' : 'folded')
export const $diffLayout = remembered<'unified' | 'split'>('planchart.diff', 'unified')

/** On a narrow screen the list is behind a button. */
export const $isListOpen = atom(false)
