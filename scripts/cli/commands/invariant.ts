import { type Invariant, type InvariantInput, PlanchartError } from '../../../index.ts'
import type { CliCommand, Group } from '../command.ts'
import { flag, neverAsks, repeated } from '../flags.ts'
import { table } from '../render/table.ts'
import { dim, done, type Text } from '../render/text.ts'
import { brief } from '../render/words.ts'
import type { Session } from '../session.ts'

function scopeOf({ scope, target, nonOverridable }: Invariant): string {
  return target ? `${scope} ${target}` : nonOverridable ? `${scope}, non-overridable` : scope
}

function ruleOf({ text, check, protect }: Invariant): Text {
  return [
    brief(text, 200),
    dim([
      check !== undefined && `  check: ${brief(check)}`,
      protect !== undefined && `  protects: ${brief(protect.join(' '))}`,
    ]),
  ]
}

/** For `--invariant`. One that is there already is not added again, so the command may be repeated. */
export async function addInvariants(
  session: Session,
  scope: 'project' | 'plan',
  target: string,
  texts: string[] = [],
): Promise<void> {
  if (texts.length === 0) return
  const { invariants } = await session.runtime()
  const known = (await invariants.list()).filter((each) => each.scope === scope && each.target === target)
  for (const text of new Set(texts)) {
    if (!known.some((each) => each.text === text)) await invariants.add({ text, [scope]: target })
  }
}

const add: CliCommand = {
  usage: 'add <text>',
  summary: 'add a rule, for exactly one of the four scopes',
  flags: [
    flag('-g, --global', 'for every plan'),
    flag('-p, --project <name>', 'for the plans on a project'),
    flag('--action <name>', 'for the plans of an action'),
    flag('--plan <id>', 'for one plan'),
    flag('--key <key>', 'of the rules that share a key, the one with the narrowest scope holds'),
    flag('--check <command>', 'it must succeed after every step, and before apply'),
    repeated('--protect <glob>', 'paths that must not change, written as in .gitignore'),
    flag('--non-overridable', 'with --global: it holds even against a narrower one'),
  ],
  examples: [
    'invariant add "Keep the public API" --project site',
    'invariant add "Use tabs" --global --key indent --non-overridable',
    'invariant add "Leave the tests alone" --project site --protect test/ --check "npm run lint"',
  ],
  isQuick: true,
  async run(session, input: InvariantInput) {
    const plan = input.plan && (await session.planId(input.plan))
    const data = await (await session.runtime()).invariants.add({ ...input, plan })
    return { data, show: () => done(`Added the invariant ${data.id} (${scopeOf(data)})`) }
  },
}

const list: CliCommand = {
  usage: 'list',
  summary: 'list the rules',
  flags: [
    flag('-g, --global', 'only those for every plan').conflicts('plan'),
    flag('-p, --project <name>', 'only those of this project').conflicts('plan'),
    flag('--action <name>', 'only those that were added to this action').conflicts('plan'),
    flag('--effective', "only those that hold for a plan, its action's own included"),
    flag('--plan <id>', 'that plan'),
  ],
  examples: ['invariant list', 'invariant list --effective --plan 7QX4'],
  isQuick: true,
  async run(session, { effective = false, plan, ...scopes }: Partial<InvariantInput> & { effective?: boolean }) {
    if (effective !== (plan !== undefined)) {
      throw new PlanchartError('INVALID_INPUT', '--effective and --plan go together: give both, or neither')
    }
    const runtime = await session.runtime()
    const invariants = await (plan === undefined
      ? runtime.invariants.list(scopes)
      : runtime.invariants.effective(await session.planId(plan)))
    const rows = invariants.map((each) => [each.id, scopeOf(each), each.key, ruleOf(each)])
    return {
      data: { invariants },
      show: () => table(['invariant', 'scope', 'key', 'text'], rows, 'There are no invariants.'),
    }
  },
}

const remove: CliCommand = {
  usage: 'remove <id>',
  summary: 'remove a rule',
  flags: [neverAsks],
  examples: ['invariant remove 9C3F'],
  isQuick: true,
  async run(session, { id }: { id: string }) {
    const data = await (await session.runtime()).invariants.remove(id)
    return { data, show: () => done(`Removed the invariant "${brief(data.text)}"`) }
  },
}

export const invariant: Group = {
  name: 'invariant',
  summary: 'keep the rules that plans are held to',
  sections: { Commands: [add, list, remove] },
}
