import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { Icon } from './icon.tsx'

/** Text to take to a terminal or an editor. */
export function Snippet({ text }: { text: string }): VNode {
  const [copied, setCopied] = useState('')
  const copy = (): void => void navigator.clipboard.writeText(text).then(() => setCopied(text))
  return (
    <div class="snippet">
      <pre>{text}</pre>
      <button type="button" class="quiet square" aria-label={copied === text ? 'Copied' : 'Copy'} onClick={copy}>
        <Icon name={copied === text ? 'complete' : 'copy'} />
      </button>
    </div>
  )
}
