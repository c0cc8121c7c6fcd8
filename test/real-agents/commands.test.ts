import { describe, expect, test } from 'vitest'
import { actors, rig } from './rig.ts'

const TESTS = { validations: [{ name: 'tests', run: 'npm test' }] }
const OTHER = `node -e "require('fs').writeFileSync('other.txt', 'a, b')"`
const LISTEN = `node -e "require('net').createServer().listen(0, '127.0.0.1').unref().on('listening', () => console.log('LISTEN' + 'ING'))"`

const warningsIn = ({ messages }: { messages: { text: string }[] }) => messages.map(({ text }) => text).join('\n')

describe.for(actors(/claude|gemini|opencode/))('%s', (actor) => {
  test("may run the plan's checks, and is refused another command with a warning", async () => {
    const { cli, job, model, world, log } = await rig()
    model.will({ run: 'npm test' }, { run: OTHER }, { say: 'Finished' })
    const ran = await cli(...job(actor, TESTS), '--apply')
    expect([ran.code, world.read('other.txt')]).toEqual([0, null])
    expect(model.lastRequest).toContain('TESTS_RAN')
    expect(warningsIn(ran)).toContain(`tried to run \`${OTHER}\`. With \`commands: checks\``)
    expect(await log()).toMatch(/^On it\.\n→ .*npm test\nOn it\.\n→ .*node -e.*\n✗ .*\nFinished\n/)
  })

  test('waits for an approval that shows the command, and then runs it', async () => {
    const { cli, job, model, world } = await rig()
    // Gemini's flags cannot allow a command that holds a comma.
    const run =
      actor === 'builtin/gemini'
        ? OTHER.replace(/".*"/, `"fs.writeFileSync(...'other.txt/a\\x2c b'.split('/'))"`)
        : OTHER
    model.will({ write: 'first.txt' }, { run }, { hang: true })
    const asked = await cli(...job(actor), '--commands', 'ask', '--apply')
    expect([asked.code, asked.data.waiting_for.details.command]).toEqual([5, run])
    model.will({ run })
    expect((await cli('plan', 'approve')).code).toBe(0)
    expect([world.read('first.txt'), world.read('other.txt')]).toEqual(['written\n', 'a, b'])
  })
})

test.for(actors())('%s may listen on loopback under `commands: all`', async (actor) => {
  const { cli, job, model } = await rig()
  model.will({ run: LISTEN })
  const ran = await cli(...job(actor), '--commands', 'all')
  expect([ran.code, warningsIn(ran)]).toEqual([0, ''])
  expect(model.lastRequest).toContain('LISTENING')
})

test.for(actors(/claude/))('%s may run a check that holds a glob or a substitution', async (actor) => {
  const { cli, job, model } = await rig()
  const run = 'node -p "$(echo 6*7)+\'_RAN\'" *.json'
  model.will({ run })
  expect(warningsIn(await cli(...job(actor, { validations: [{ name: 'odd', run }] })))).toBe('')
  expect(model.lastRequest).toContain('42_RAN')
})

test.for(actors(/codex/))('%s runs commands under `checks` when confined, and cannot ask', async (actor) => {
  const { cli, job, model, world, url } = await rig()
  const confined = job(actor, { confine: { network: [new URL(url).host] } })
  model.will({ run: OTHER })
  const ran = await cli(...confined, '--commands', 'checks', '--apply')
  expect([ran.code, world.read('other.txt')]).toEqual([0, 'a, b'])
  expect((await cli(...confined, '--commands', 'ask')).data.error_message).toContain('cannot ask')
})

test.for(actors(/codex/))('%s is stopped by its own sandbox otherwise, with a warning', async (actor) => {
  const { cli, job, model } = await rig()
  model.will({ run: LISTEN })
  expect(warningsIn(await cli(...job(actor)))).toMatch(/tried to run `node -e.*--commands all/)
})

test.for(actors(/builtin.claude/))("%s does not take the project's allow list in a sandbox", async (actor) => {
  const { cli, job, model, world } = await rig()
  world.write('.claude/settings.json', JSON.stringify({ permissions: { allow: ['Bash(npm test)'] } }))
  world.commit()
  model.will({ run: 'npm test' })
  expect(warningsIn(await cli(...job(actor)))).toContain('tried to run `npm test`')
})
