import { realpath } from 'node:fs/promises'
import type { PlanchartError, Project, ProjectInput } from '../../../index.ts'
import type { CliCommand, Group } from '../command.ts'
import { automationProfile, flag, include, invariants, neverAsks, update } from '../flags.ts'
import { fields, table } from '../render/table.ts'
import { bold, done } from '../render/text.ts'
import { addInvariants } from './invariant.ts'

function unlessUnknown(error: PlanchartError): undefined {
  if (error.code !== 'NOT_FOUND') throw error
}

/** The settings that a project has lost, only because the command did not name them. */
function droppedFlags(before: Project, after: Project, given: ProjectInput): string[] {
  const globs = given.include ? [] : before.include.filter((glob) => !after.include.includes(glob))
  const profile = after.automationProfile === null && before.automationProfile
  const branch = after.remote && given.branch === undefined && after.branch !== before.branch && before.branch
  return [
    ...globs.map((glob) => `--include ${JSON.stringify(glob)}`),
    ...(profile ? [`--automation-profile ${profile}`] : []),
    ...(branch ? [`--branch ${branch}`] : []),
  ]
}

const create: CliCommand = {
  usage: 'create <name>',
  summary: 'register a repository, a plain folder or a git remote',
  flags: [
    flag('--path <dir>', 'its folder'),
    flag('--remote <url>', 'its git remote, in place of a folder'),
    flag('--branch <name>', "the remote's branch, if not its default one"),
    include,
    automationProfile,
    invariants('a rule for all of its plans'),
    update,
  ],
  examples: [
    'project create site --path .',
    'project create site --path . --include .env --update',
    'project create site --remote git@example.com:team/site.git --branch main',
  ],
  isQuick: true,
  async run(session, { update, invariant, ...input }: ProjectInput & { update?: true; invariant?: string[] }) {
    const runtime = await session.runtime()
    const before = update ? await runtime.projects.get(input.name).catch(unlessUnknown) : undefined
    // Advice for a project that has moved names only its new folder, and following that must cost no setting.
    const isMove = before && input.path !== undefined && (await realpath(input.path).catch(() => '')) !== before.path
    const kept = isMove ? { include: before.include, automationProfile: before.automationProfile ?? undefined } : {}
    const data = await runtime.projects.create({ ...kept, ...input }, { update })
    await addInvariants(session, 'project', data.name, invariant)
    const dropped = before ? droppedFlags(before, data, input) : []
    if (dropped.length > 0) {
      session.warn(
        `--update replaced the project whole, and dropped: ${dropped.join(' ')}. To keep that, give it again.`,
      )
    }
    const use = runtime.commandLine('plan use ACTION', data.name)
    return { data, show: () => done(`Registered the project ${data.name} at ${data.path}`, use) }
  },
}

const list: CliCommand = {
  usage: 'list',
  summary: 'list the projects',
  examples: ['project list'],
  isQuick: true,
  async run(session) {
    const projects = await (await session.runtime()).projects.list()
    const rows = projects.map(({ name, path }) => [name, path])
    const whenEmpty = 'There are no projects yet. See: planchart project create --help'
    return { data: { projects }, show: () => table(['project', 'path'], rows, whenEmpty) }
  },
}

const show: CliCommand = {
  usage: 'show <name>',
  summary: 'show a project',
  examples: ['project show site'],
  isQuick: true,
  async run(session, { name }: { name: string }) {
    const data = await (await session.runtime()).projects.get(name)
    const facts = {
      Project: [bold(data.name)],
      ...(data.remote ? { Remote: data.remote, Branch: data.branch } : { Path: data.path }),
      Include: data.include,
      Profile: data.automationProfile,
    }
    return { data, show: () => fields(facts) }
  },
}

const forget: CliCommand = {
  usage: 'delete <name>',
  summary: 'forget a project; its folder and its plans stay',
  flags: [neverAsks],
  examples: ['project delete site'],
  isQuick: true,
  async run(session, { name }: { name: string }) {
    const data = await (await session.runtime()).projects.delete(name)
    return {
      data,
      show: () =>
        done(`Forgot the project ${data.name}. Its ${data.remote ? 'remote' : 'folder'}, ${data.path}, is untouched.`),
    }
  },
}

export const project: Group = {
  name: 'project',
  summary: 'register the folders that plans work on',
  sections: { Commands: [create, list, show, forget] },
}
