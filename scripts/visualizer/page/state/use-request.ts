import { useEffect, useState } from 'preact/hooks'
import { messageOf } from './api.ts'

export interface Answer<Value> {
  value?: Value
  problem?: string
}

/**
 * Asks again when a key changes. The last answer stays until the next is there, so that nothing flickers. Where it would
 * then answer another question, give the component a `key`.
 */
export function useRequest<Value>(ask: (signal: AbortSignal) => Promise<Value>, keys: unknown[]): Answer<Value> {
  const [answer, setAnswer] = useState<Answer<Value>>({})
  useEffect(() => {
    const outdated = new AbortController()
    const settle = (next: Answer<Value>): unknown => outdated.signal.aborted || setAnswer(next)
    ask(outdated.signal).then(
      (value) => settle({ value }),
      (error) => settle({ problem: messageOf(error) }),
    )
    return () => outdated.abort()
  }, keys)
  return answer
}
