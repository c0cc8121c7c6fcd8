import type { Profile } from '../../../index.ts'
import type { CliCommand, Group } from '../command.ts'
import { flag, neverAsks, update } from '../flags.ts'
import { fields, table } from '../render/table.ts'
import { bold, dim, done } from '../render/text.ts'
import { brief } from '../render/words.ts'

function gatesOf({ execute, step, apply }: Profile): string[] {
  return [execute, step, apply].map((gate) => (typeof gate === 'number' ? `confidence ≥ ${gate}` : gate))
}

const add: CliCommand = {
  usage: 'add',
  summary: 'add a profile from a YAML or JSON file',
  flags: [flag('--config <file>', 'the profile file').makeOptionMandatory(), update],
  examples: ['automation-profile add --config nightly.yaml'],
  isQuick: true,
  async run(session, { config, update }: { config: string; update?: true }) {
    const runtime = await session.runtime()
    const data = await runtime.automationProfiles.load(config, { update })
    const use = runtime.commandLine('plan use ACTION PROJECT --automation-profile', data.name)
    return { data, show: () => done(`Added the automation profile ${data.name}`, use) }
  },
}

const list: CliCommand = {
  usage: 'list',
  summary: 'list the profiles',
  examples: ['automation-profile list'],
  isQuick: true,
  async run(session) {
    const { automationProfiles } = await session.runtime()
    const [profiles, chosen] = await Promise.all([automationProfiles.list(), automationProfiles.getDefault()])
    const rows = profiles.map((profile) => [
      [profile.name, profile.name === chosen && dim(' (default)')],
      ...gatesOf(profile),
      brief(profile.description ?? ''),
    ])
    return {
      data: { profiles, default: chosen },
      show: () => table(['profile', 'execute', 'each step', 'apply'], rows, ''),
    }
  },
}

const show: CliCommand = {
  usage: 'show <name>',
  summary: 'show a profile',
  examples: ['automation-profile show cautious'],
  isQuick: true,
  async run(session, { name }: { name: string }) {
    const data = await (await session.runtime()).automationProfiles.get(name)
    const [execute, step, apply] = gatesOf(data)
    const facts = { Description: data.description, Execute: execute, 'Each step': step, Apply: apply }
    return { data, show: () => fields({ Profile: [bold(data.name)], ...facts }) }
  },
}

const remove: CliCommand = {
  usage: 'remove <name>',
  summary: 'remove a profile; its plans cannot go on until it is added again',
  flags: [neverAsks],
  examples: ['automation-profile remove nightly'],
  isQuick: true,
  async run(session, { name }: { name: string }) {
    const data = await (await session.runtime()).automationProfiles.remove(name)
    return { data, show: () => done(`Removed the automation profile ${data.name}`) }
  },
}

const choose: CliCommand = {
  usage: 'default <name>',
  summary: 'choose the profile for plans whose action and project name none',
  examples: ['automation-profile default review'],
  isQuick: true,
  async run(session, { name }: { name: string }) {
    const data = await (await session.runtime()).automationProfiles.setDefault(name)
    return { data, show: () => done(`New plans get the automation profile ${data.name} by default`) }
  },
}

export const automationProfile: Group = {
  name: 'automation-profile',
  summary: 'say how far plans go without being asked',
  sections: { Commands: [add, list, show, remove, choose] },
}
