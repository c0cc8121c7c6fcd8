import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { parse as parseYaml } from 'yaml'
import { COMMANDS, GROUPS } from '../../scripts/cli/commands/index.ts'
import { parse } from '../../scripts/cli/parse.ts'
import { Shell, start } from './shell.ts'

const verb = ({ usage }: { usage: string }) => usage.replace(/ .*/, '')
const LEAVES = [
  ...COMMANDS.map((command) => ({ name: verb(command), command })),
  ...GROUPS.flatMap(({ name, sections }) =>
    Object.values(sections)
      .flat()
      .map((command) => ({ name: `${name} ${verb(command)}`, command })),
  ),
]
const words = (line: string) => [...line.matchAll(/"([^"]*)"|(\S+)/g)].map(([, quoted, bare]) => quoted ?? bare ?? '')

test.each(['', ...GROUPS.map(({ name }) => name), ...LEAVES.map(({ name }) => name)])(
  'the help of "%s" has examples, and each of them parses',
  async (name) => {
    const { code, stdout } = await start([...words(name), '--help']).done
    expect(code).toBe(0)
    const examples = [...stdout.matchAll(/^ {2}planchart (.*)/gm)].map(([, line = '']) => line)
    expect(examples.length).toBeGreaterThan(0)
    for (const example of examples.filter((line) => !line.endsWith('--help'))) {
      const parsed = parse(words(example))
      expect(parsed.name.startsWith(name), example).toBe(true)
      expect(parsed.command, example).toBe(LEAVES.find((leaf) => leaf.name === parsed.name)?.command)
    }
  },
)

test('help and the version come in the envelope when a script asks', async () => {
  const shell = new Shell()
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'))
  expect(await shell.text('--version')).toBe(`${version}\n`)
  expect((await shell.json(0, '--version')).data).toEqual({ version })
  expect(await shell.json(0, 'plan', 'retry', '--help')).toMatchObject({
    command: 'plan retry',
    data: { help: expect.stringContaining('--from-start') },
  })
})

test.each([
  ['', 'A command is needed'],
  ['plan', 'A command is needed'],
  ['plan stauts', 'Did you mean status?'],
  ['plan explain', "Missing required argument 'decision'"],
  ['plan status a b', 'Too many arguments'],
  ['plan list --limit 0', 'whole number above zero'],
  ['plan list --state broken', 'Allowed choices are queued'],
  ['plan list --label team', 'key=value'],
  ['plan use job --arg a=1 --arg a=2', '"a" is given twice'],
  ['plan use job --key ""', '--key must not be empty'],
  ['plan list --data-dir ""', '--data-dir must be a path'],
  ['plan apply x --no-commit --branch b', 'cannot be used with'],
  ['plan pause x --nwo', 'Did you mean --now?'],
  ['run job.yaml --branch b', '--branch needs --apply'],
  ['invariant add rule', 'exactly one of --global'],
  ['invariant list --effective', '--effective and --plan go together'],
])('"%s" exits 2 and names the cause, to a person and to a script', async (line, cause) => {
  const shell = new Shell()
  const { code, stdout, stderr } = await shell.run(...words(line))
  expect([code, stdout]).toEqual([2, ''])
  expect(stderr).toContain(cause)
  expect(stderr).not.toMatch(/^\s+at .*:\d+/m)
  expect(await shell.json(2, ...words(line))).toMatchObject({
    status: 'error',
    data: {},
    messages: [{ level: 'error', code: 'INVALID_INPUT', text: expect.stringContaining(cause) }],
  })
})

test('the format comes from the last flag, else from the environment', async () => {
  const shell = new Shell()
  const env = { PLANCHART_FORMAT: 'yaml' }
  const envelope = {
    command: 'plan list',
    status: 'ok',
    exit_code: 0,
    data: { plans: [] },
    messages: [],
    timing: { started: expect.stringMatching(/^\d{4}-.*Z$/), duration_ms: expect.any(Number) },
  }
  const { stdout } = await start(['plan', 'list'], { env }).done
  expect(stdout).toMatch(/^command: plan list\n/)
  expect(parseYaml(stdout)).toEqual(envelope)
  expect(JSON.parse((await start(['--format=json', 'plan', 'list'], { env }).done).stdout)).toEqual(envelope)
  expect(JSON.parse(await shell.text('--format', 'plain', 'plan', 'list', '--format', 'json'))).toEqual(envelope)

  const refused = await start(['plan', 'list'], { env: { PLANCHART_FORMAT: 'xml' } }).done
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('PLANCHART_FORMAT is "xml"') })
})

test('a value that looks like an outer option stays a value', () => {
  expect(parse(['plan', 'cancel', 'x', '--reason', '--version']).input).toEqual({
    id: 'x',
    reason: '--version',
    undo: true,
  })
})

test('suggested commands end with --data-dir only if it was given', async () => {
  const shell = new Shell()
  const id = await shell.unstarted({})
  expect((await shell.json(0, 'plan', 'status', id)).data.next_commands).toEqual([`planchart plan execute ${id}`])
  expect(await shell.text('--data-dir', shell.dataDir, 'plan', 'status', id.slice(-6).toLowerCase())).toContain(
    `Next: planchart plan execute ${id} --data-dir ${shell.dataDir}\n`,
  )
})

test('a reader that leaves is no fault, and a full disk is', async () => {
  expect(await start(['--help'], { stdoutFault: 'EPIPE' }).done).toMatchObject({ code: 0, stderr: '' })
  expect(await start(['--help'], { stdoutFault: 'ENOSPC' }).done).toMatchObject({
    code: 1,
    stderr: 'The result could not be written: ENOSPC\n',
  })
})
