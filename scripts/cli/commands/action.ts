import type { RegisteredAction } from '../../../index.ts'
import type { CliCommand, Group } from '../command.ts'
import { flag, update } from '../flags.ts'
import { columns, fields, table } from '../render/table.ts'
import { bold, dim, done, type Text } from '../render/text.ts'
import { brief } from '../render/words.ts'

function nameOf({ name, archived }: RegisteredAction): Text {
  return [name, archived && dim(' (archived)')]
}

function argumentRow(argument: RegisteredAction['arguments'][number]): Text[] {
  const fallback = argument.default === undefined ? 'optional' : `default ${JSON.stringify(argument.default)}`
  const terms = `${argument.type}, ${argument.required ? 'required' : fallback}`
  return [argument.name, dim(brief(terms)), brief(argument.description ?? '')]
}

function describe(action: RegisteredAction): Text[] {
  const { steps, validations, setup } = action
  return fields({
    Action: [bold(nameOf(action))],
    Description: [action.description, action.longDescription ?? []].flat().join('\n'),
    'Done when': action.definitionOfDone,
    File: action.file,
    Arguments: columns(action.arguments.map(argumentRow)),
    Requires: action.requires.join(', '),
    Setup: setup?.cache ? `${setup.run} (cached)` : setup?.run,
    Steps: columns(steps.map(({ name, run, prompt }) => [name, dim(brief(run ?? prompt ?? ''))])),
    Validations: columns(
      validations.map(({ name, run, actor, mode }) => [
        name,
        dim([brief(run ?? actor ?? ''), mode !== 'required' && ` (${mode})`]),
      ]),
    ),
    Invariants: action.invariants.map(({ text }) => brief(text)),
    Actors: `${action.strategyActor}, ${action.executionActor}`,
    Profile: action.automationProfile,
    Reusable: action.reusable === false && 'no: it is archived by its first use',
  })
}

const create: CliCommand = {
  usage: 'create',
  summary: 'register an action from a YAML or JSON file',
  flags: [flag('--config <file>', 'the action file').makeOptionMandatory(), update],
  examples: ['action create --config bump.yaml', 'action create --config bump.yaml --update'],
  isQuick: true,
  async run(session, { config, update }: { config: string; update?: true }) {
    const runtime = await session.runtime()
    const data = await runtime.actions.load(config, { update })
    const args = data.arguments.filter(({ required }) => required).map(({ name }) => `--arg ${name}=VALUE`)
    const use = runtime.commandLine('plan use', data.name, 'PROJECT', ...args)
    return { data, show: () => done(`Registered the action ${data.name}`, use) }
  },
}

const list: CliCommand = {
  usage: 'list',
  summary: 'list the actions',
  flags: [flag('--state <state>', 'only in this state').choices(['available', 'archived'])],
  examples: ['action list', 'action list --state archived'],
  isQuick: true,
  async run(session, { state }: Pick<RegisteredAction, 'state'>) {
    const actions = await (await session.runtime()).actions.list({ state })
    const rows = actions.map((action) => [nameOf(action), brief(action.description)])
    const whenEmpty = state ? `No action is ${state}.` : 'There are no actions yet. See: planchart action create --help'
    return { data: { actions }, show: () => table(['action', 'description'], rows, whenEmpty) }
  },
}

function byName(
  verb: string,
  method: 'get' | 'archive' | 'restore',
  summary: string,
  show: (action: RegisteredAction) => Text[],
): CliCommand {
  return {
    usage: `${verb} <name>`,
    summary,
    examples: [`action ${verb} bump`],
    isQuick: true,
    async run(session, { name }: { name: string }) {
      const data = await (await session.runtime()).actions[method](name)
      return { data, show: () => show(data) }
    },
  }
}

export const action: Group = {
  name: 'action',
  summary: 'register the kinds of work that plans are made from',
  sections: {
    Commands: [
      create,
      list,
      byName('show', 'get', 'show an action', describe),
      byName('archive', 'archive', 'keep an action from starting any work', ({ name }) => done(`Archived ${name}`)),
      byName('restore', 'restore', 'let an archived action work again', ({ name }) => done(`Restored ${name}`)),
    ],
  },
}
