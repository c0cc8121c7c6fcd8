import { dim, type Text } from './text.ts'

/** Every node below these, each before its children, with the lines that lead to it. The roots have none. */
export function outline<Node>(roots: Node[], childrenOf: (node: Node) => Node[]): [lines: Text, node: Node][] {
  const rows: [Text, Node][] = []
  // Not recursive, because an actor may hang each of its decisions on the one before.
  const pending = roots.map((node) => ({ node, twig: '', stem: '' })).reverse()
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { node, twig, stem } = next
    rows.push([dim(twig), node])
    for (const [index, child] of childrenOf(node).toReversed().entries()) {
      pending.push({ node: child, twig: stem + (index ? '├─ ' : '└─ '), stem: stem + (index ? '│  ' : '   ') })
    }
  }
  return rows
}

/** The same for a flat list whose items name their parents. One whose parent is not there is a root. */
export function outlineOf<Node>(
  nodes: Node[],
  idOf: (node: Node) => string,
  parentOf: (node: Node) => string | null,
): [lines: Text, node: Node][] {
  const broods = new Map<string | null, Node[]>(nodes.map((node) => [idOf(node), []]))
  const roots: Node[] = []
  for (const node of nodes) (broods.get(parentOf(node)) ?? roots).push(node)
  return outline(roots, (node) => broods.get(idOf(node)) ?? [])
}
