import { expect, test } from 'vitest'
import { actors, rig } from './rig.ts'

const LABELS = ['Edit one.txt', 'Edit two.txt', 'Run echo ONLY_IN_$(echo MEMORY) | tee shell.txt', 'Edit three.txt']

const prompt = (actor: string) => ['run', '--prompt', 'Write the files', '--actor', actor, '--check', 'npm test']

test.for(actors(/^acp/))(
  '%s edits, tests, is killed, resumes, goes back to a tool call and is applied',
  async (actor) => {
    const { cli, start, model, world, untilHanging, log } = await rig()
    const calls = async (): Promise<{ label: string; checkpoint_id: string }[]> =>
      (await cli('plan', 'checkpoints')).data.checkpoints.filter(({ kind }: { kind: string }) => kind === 'call')
    // Codex asks no leave to edit, so only the model's own slowness keeps one call out of the checkpoint of another.
    if (actor === 'acp/codex') model.delayMs = 1500
    model.steps = ['Begin', 'Go on']
    model.will(
      { write: 'one.txt' },
      { run: 'npm test' },
      { say: 'Begun' },
      { write: 'two.txt' },
      { run: 'echo ONLY_IN_$(echo MEMORY) | tee shell.txt' },
      { hang: true },
    )
    const { child, result } = start(...prompt(actor), '--commands', 'all')
    await untilHanging()
    expect(model.lastRequest, 'the second step remembers the first').toContain('TESTS_RAN')
    await expect
      .poll(async () => (await calls()).map(({ label }) => label), { timeout: 20_000 })
      .toEqual(LABELS.slice(0, 3))
    child.kill('SIGKILL')
    await result

    model.will({ write: 'three.txt' })
    expect((await cli('plan', 'resume')).data.state).toBe('complete')
    expect(model.lastRequest, 'it remembers what came before the kill').toContain('ONLY_IN_MEMORY')
    const checkpoints = await calls()
    expect(checkpoints.map(({ label }) => label)).toEqual(LABELS)
    expect((await log()).match(/→ Edit two.txt/g), 'a history that is replayed is not told again').toHaveLength(1)

    expect((await cli('plan', 'rollback', 'last', String(checkpoints[1]?.checkpoint_id), '--yes')).code).toBe(0)
    model.will({ write: 'four.txt' })
    await cli('plan', 'resume')
    expect(model.lastRequest).toContain('- Edit two.txt')
    expect(model.lastRequest).not.toMatch(/ONLY_IN_|three\.txt/)
    const { state, usage } = (await cli('plan', 'apply', '--yes')).data
    expect([state, world.git('ls-files', '*.txt')]).toEqual(['applied', 'four.txt\none.txt\ntwo.txt'])
    expect(usage.tokens).toBeGreaterThan(actor === 'acp/opencode' ? 0 : 8 * 1050)
  },
)

test.for(actors(/^builtin/))(
  '%s edits, tests, is killed, resumes, goes back to a step and is applied',
  async (actor) => {
    const { cli, start, model, world, untilHanging } = await rig()
    model.steps = ['Begin', 'Go on']
    model.will({ write: 'one.txt' }, { run: 'npm test' }, { say: 'Begun' }, { write: 'lost.txt' }, { hang: true })
    const { child, result } = start(...prompt(actor))
    await untilHanging()
    expect(model.requests[2]).toContain('TESTS_RAN')
    child.kill('SIGKILL')
    expect((await result).stderr).toMatch(/→ \w+ one\.txt/)

    model.will({ write: 'two.txt' })
    expect((await cli('plan', 'resume')).data.state).toBe('complete')
    await cli('plan', 'rollback', 'last', 'step 1', '--yes')
    model.will({ write: 'three.txt' })
    await cli('plan', 'resume')
    await cli('plan', 'apply', '--yes')
    expect(world.git('ls-files', '*.txt')).toBe('one.txt\nthree.txt')
  },
)

test.for(actors(/acp.(claude|opencode)/))('%s has its cost counted once, over steps and a pause', async (actor) => {
  const { cli, start, job, model, untilHanging } = await rig()
  const steps = ['one', 'two'].map((name) => ({ name, prompt: name }))
  model.will({ say: 'Nothing to do' }, { write: 'one.txt' }, { hang: true })
  const { child, result } = start(...job(actor, { steps }))
  await untilHanging()
  child.kill('SIGINT')
  const paused = (await result).data.usage.cost
  model.will()
  const { cost } = (await cli('plan', 'resume')).data.usage
  // One more reply, of the same size. Claude Code also pays for a title.
  expect(cost - paused).toBeGreaterThan(0)
  expect(cost - paused).toBeLessThan(paused)
})

test.for(actors(/acp.(claude|gemini)/))('%s has a checkpoint for each of the calls of one reply', async (actor) => {
  const { cli, job, model } = await rig()
  model.will({ atOnce: [{ write: 'a' }, { write: 'b' }, { run: 'touch c' }, { write: 'd' }] })
  await cli(...job(actor), '--commands', 'all')
  const { checkpoints } = (await cli('plan', 'checkpoints')).data
  const labels = checkpoints.slice(1, -1).map(({ label }: { label: string }) => label)
  expect(labels.toSorted()).toEqual(['Edit a', 'Edit b', 'Edit d', 'Run touch c'])
})
