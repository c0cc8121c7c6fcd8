import type { RegisteredActor } from '../../../index.ts'
import type { CliCommand, Group } from '../command.ts'
import { flag, neverAsks, update } from '../flags.ts'
import { fields, table } from '../render/table.ts'
import { bold, dim, done, type Text } from '../render/text.ts'
import { brief, duration } from '../render/words.ts'

function whatRuns(actor: RegisteredActor): string {
  if ('argv' in actor) return actor.argv.map((word) => (/^\S+$/.test(word) ? word : JSON.stringify(word))).join(' ')
  return actor.type === 'llm' ? actor.model : actor.path
}

function describe(actor: RegisteredActor): Text[] {
  const prices = actor.type === 'module' ? undefined : actor.prices
  return fields({
    Actor: [bold(actor.name)],
    Description: actor.description?.trim(),
    Type: actor.type,
    Runs: whatRuns(actor),
    ...(actor.type === 'llm' && {
      Instructions: actor.systemPrompt?.trim(),
      Tools: actor.tools && (actor.tools.join(', ') || 'none'),
      'Max turns': actor.maxTurns?.toString(),
      API: actor.api,
      Streams: actor.stream === false && 'no',
      'Max output': actor.maxOutputTokens?.toString(),
      'Context window': actor.contextWindow?.toString(),
      Temperature: actor.temperature?.toString(),
      Options: actor.providerOptions && JSON.stringify(actor.providerOptions),
    }),
    ...(actor.type === 'command' && {
      'Prompt via': actor.promptVia,
      Output: actor.output,
    }),
    ...('argv' in actor && {
      Steps: actor.allowRun && 'may hold commands',
      Commands: actor.commands,
      'Idle timeout': actor.idleTimeoutMs !== undefined && duration(actor.idleTimeoutMs),
    }),
    Prices: prices && `${prices.input} in and ${prices.output} out, for a million tokens`,
    'Cached input': prices?.cachedInput?.toString(),
    'Cache write': prices?.cacheWrite?.toString(),
    Timeout: actor.timeoutMs !== undefined && duration(actor.timeoutMs),
  })
}

const add: CliCommand = {
  usage: 'add',
  summary: 'register an actor from a YAML or JSON file',
  flags: [flag('--config <file>', 'the actor file').makeOptionMandatory(), update],
  examples: ['actor add --config coder.yaml', 'actor add --config coder.yaml --update'],
  isQuick: true,
  async run(session, { config, update }: { config: string; update?: true }) {
    const data = await (await session.runtime()).actors.load(config, { update })
    return { data, show: () => done(`Registered the actor ${data.name}`) }
  },
}

const list: CliCommand = {
  usage: 'list',
  summary: 'list the actors',
  examples: ['actor list'],
  isQuick: true,
  async run(session) {
    const actors = await (await session.runtime()).actors.list()
    const rows = actors.map((actor) => [actor.name, actor.type, brief(whatRuns(actor)), brief(actor.description ?? '')])
    const note = dim('Any anthropic/<model> or openai/<model> is an actor too.')
    return { data: { actors }, show: () => [...table(['actor', 'type', 'runs', 'description'], rows, ''), '', note] }
  },
}

const show: CliCommand = {
  usage: 'show <name>',
  summary: 'show an actor',
  examples: ['actor show builtin/codex'],
  isQuick: true,
  async run(session, { name }: { name: string }) {
    const data = await (await session.runtime()).actors.get(name)
    return { data, show: () => describe(data) }
  },
}

const remove: CliCommand = {
  usage: 'remove <name>',
  summary: 'remove an actor; plans that need it wait until it is added again',
  flags: [neverAsks],
  examples: ['actor remove coder'],
  isQuick: true,
  async run(session, { name }: { name: string }) {
    const data = await (await session.runtime()).actors.remove(name)
    return { data, show: () => done(`Removed the actor ${data.name}`) }
  },
}

export const actor: Group = {
  name: 'actor',
  summary: 'register the models, agent CLIs and modules that do the work',
  sections: { Commands: [add, list, show, remove] },
}
