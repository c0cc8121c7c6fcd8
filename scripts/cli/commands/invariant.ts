import { type Invariant, type InvariantInput, PlanchartError } from '../../../index.ts'
import type { CliCommand, Group } from '../command.ts'
import { flag, repeated } from '../flags.ts'
import { table } from '../render/table.ts'
import { dim, done, type Text } from '../render/text.ts'
import { brief } from '../render/words.ts'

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

const add: CliCommand = {
  usage: 'add <text>',
  summary: 'add a rule, for exactly one of the four scopes',
  flags: [
    flag('--global', 'for every plan'),
    flag('--project <name>', 'for the plans on a project'),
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
    flag('--effective', "only those that hold for a plan, its action's own included"),
    flag('--plan <id>', 'that plan'),
  ],
  examples: ['invariant list', 'invariant list --effective --plan 7QX4'],
  isQuick: true,
  async run(session, { effective = false, plan }: { effective?: boolean; plan?: string }) {
    if (effective !== (plan !== undefined)) {
      throw new PlanchartError('INVALID_INPUT', '--effective and --plan go together: give both, or neither')
    }
    const runtime = await session.runtime()
    const invariants = await (plan === undefined
      ? runtime.invariants.list()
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
