import type { VNode } from 'preact'
import { useRef, useState } from 'preact/hooks'
import { Icon } from './icon.tsx'

/** Text to take to a terminal or an editor. */
export function Snippet({ text, label }: { text: string; label?: string }): VNode {
  const [copied, setCopied] = useState('')
  const shown = useRef<HTMLPreElement>(null)
  // A page on plain HTTP has no clipboard, unless it is on this machine. The text is then selected instead.
  const select = (): void => getSelection()?.selectAllChildren(shown.current as Node)
  const copy = (): void =>
    isSecureContext ? void navigator.clipboard.writeText(text).then(() => setCopied(text), select) : select()
  return (
    <div class="snippet">
      {label && <span class="muted">{label}</span>}
      <pre ref={shown}>{text}</pre>
      <button type="button" class="quiet square" aria-label={copied === text ? 'Copied' : 'Copy'} onClick={copy}>
        <Icon name={copied === text ? 'complete' : 'copy'} />
      </button>
    </div>
  )
}
