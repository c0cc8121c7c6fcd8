import { beforeEach, expect, test, vi } from 'vitest'
import { actors, rig } from './rig.ts'

// A confined command has a /dev of its own, so it cannot work in /dev/shm.
beforeEach(() => void vi.stubEnv('TMPDIR', '/tmp'))

test.for(actors())(
  '%s works confined, is killed, resumes and goes back, and cannot write to the project',
  async (actor) => {
    const { cli, start, model, world, env, url, untilHanging } = await rig()
    env.OPENAI_BASE_URL = `${url}/v1`
    world.write('.ssh/key', 'PRIVATE_KEY', world.root)
    const stray = `cat ~/.ssh/key; echo x > ${world.project}/README.md; echo TRIED_IT | tee shell.txt`
    world.write('stray.sh', stray)
    world.commit()
    const isAcp = actor.startsWith('acp/')
    model.steps = ['Begin', 'Go on']
    model.will(
      { write: 'one.txt' },
      { run: 'npm test && sh stray.sh' },
      { say: 'Begun' },
      { write: 'two.txt' },
      { hang: true },
    )
    const { child, result } = start(
      'run',
      '--prompt',
      'Write the files',
      '--actor',
      actor,
      '--check',
      'npm test',
      '--confine',
    )
    await Promise.race([untilHanging(), result.then((ended) => expect.fail(JSON.stringify(ended)))])
    const heard = model.requests.join()
    expect(heard).toMatch(/TESTS_RAN[^]*TRIED_IT/)
    expect(heard).toMatch(/read-only file system/i)
    expect(heard).not.toContain('PRIVATE_KEY')
    child.kill('SIGKILL')
    await result

    model.will({ write: 'three.txt' })
    const resumed = await cli('plan', 'resume')
    expect(resumed.data.state, resumed.stderr).toBe('complete')
    expect(world.git('status', '--porcelain')).toBe('')
    const { checkpoints } = (await cli('plan', 'checkpoints')).data
    const last = checkpoints.find(({ label }: { label: string }) => label.startsWith(isAcp ? 'Run npm test' : 'step 1'))
    await cli('plan', 'rollback', 'last', last.checkpoint_id, '--yes')
    model.will({ write: 'four.txt' })
    await cli('plan', 'resume')
    await cli('plan', 'apply', '--yes')

    expect(world.git('show', '--name-only', '--format=').split('\n')).toEqual(['four.txt', 'one.txt', 'shell.txt'])
    expect(world.read('README.md')).toBe('hello\n')
  },
)
