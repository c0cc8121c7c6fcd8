import { useStore } from '@nanostores/preact'
import { useEffect } from 'preact/hooks'
import { $inbox } from './plans.ts'

/** The tab's title starts with how many plans wait for a person. */
export function useTitle(...parts: string[]): void {
  const { length } = useStore($inbox)
  const title = `${length > 0 ? `(${length}) ` : ''}${[...parts, 'Planchart'].join(' · ')}`
  useEffect(() => void (document.title = title), [title])
}
