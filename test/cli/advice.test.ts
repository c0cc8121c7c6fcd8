import { chmodSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { at, steps } from '../support/world.ts'
import { FAILS_UNTIL_FIXED, Shell } from './shell.ts'

/** A way to fail. If its cause is outside the plan, `mend` removes it, but only once the advice has said `told`. */
interface Trouble {
  category: string
  arrange(shell: Shell): Promise<string>
  told?: RegExp
  mend?: (shell: Shell, plan) => unknown
}

const tests = (run: string) => [{ name: 'tests', run }]
const fine = { steps: steps('echo x > fine') }
const attempt = async (shell: Shell, ...argv: string[]) =>
  JSON.parse((await shell.run(...argv, '--format', 'json')).stdout)
const run = async (shell: Shell, action: object, ...flags: string[]) =>
  (await attempt(shell, ...shell.job(action, ...flags))).data.plan_id
const rewrite = (action: object) => (shell: Shell) => shell.actionFile(action)
const fix = (shell: Shell) => shell.fix()

/** Runs the action, lets the project move on, and applies. */
const outrun =
  (action: object, meanwhile: (shell: Shell) => unknown, ...flags: string[]) =>
  async (shell: Shell) => {
    const id = await run(shell, action)
    await meanwhile(shell)
    await attempt(shell, 'plan', 'apply', id, '--yes', ...flags)
    return id
  }
const commits = (file: string, content: string) => (shell: Shell) => {
  shell.write(file, content)
  shell.commit()
}

const onRemote = (hook: string, action: object) => async (shell: Shell) => {
  shell.git('clone', '-q', '--bare', '.', '../remote.git')
  chmodSync(shell.write('remote.git/hooks/pre-receive', `#!/bin/sh\n${hook}\n`, shell.root), 0o755)
  await shell.json(0, 'project', 'create', 'far', '--remote', join(shell.root, 'remote.git'))
  return (await attempt(shell, 'run', shell.actionFile(action), '--project', 'far', '--apply')).data.plan_id
}

const withChildren = (child: object, count: number) => async (shell: Shell) => {
  const file = shell.write('kid.json', JSON.stringify({ name: 'kid', ...child }), shell.root)
  await shell.json(0, 'action', 'create', '--config', file)
  const plans = Array.from({ length: count }, (_, index) => ({ name: `c${index}`, action: 'kid' }))
  return run(shell, { steps: [{ name: 'all', children: { plans } }] })
}
const inFailedChild = (file: string) => async (shell: Shell, plan) => {
  const { plan_id } = plan.child_plans.find(({ state }) => state !== 'applied')
  shell.write(file, 'mended\n', (await shell.json(0, 'plan', 'status', plan_id)).data.sandbox_path)
}

const byActor = (status: number) => async (shell: Shell) => {
  const source = `import { existsSync } from 'node:fs'
    export default { execute() { if (!existsSync(process.env.NOTES + '.fixed')) throw { status: ${status}, message: 'No', code: '${status === 429 ? 'insufficient_quota' : ''}' } } }`
  const actor = { name: 'bot', type: 'module', path: shell.write('bot.mjs', source, shell.root) }
  await shell.json(0, 'actor', 'add', '--config', shell.write('bot.json', JSON.stringify(actor), shell.root))
  return run(shell, { steps: [{ name: 'ask', actor: 'bot' }] })
}

const TROUBLES: Record<string, Trouble> = {
  'a step fails': {
    category: 'execution',
    arrange: (shell) => run(shell, { steps: steps(FAILS_UNTIL_FIXED) }),
    told: /exited with code 1/,
    mend: fix,
  },
  'a service stays away': {
    category: 'transient',
    arrange: (shell) => run(shell, { retry: { max_retries: 0 }, steps: steps(`${FAILS_UNTIL_FIXED} || exit 75`) }),
    told: /when the service is back/,
    mend: fix,
  },
  'a key is rejected': { category: 'authentication', arrange: byActor(401), told: /valid key/, mend: fix },
  'a quota is spent': { category: 'provider', arrange: byActor(429), told: /quota/, mend: fix },
  'a budget is spent': {
    category: 'budget',
    arrange: (shell) => run(shell, { budget: { max_steps: 1 }, steps: steps('true', 'true') }),
    told: /Raise the budget/,
    mend: rewrite({ steps: steps('true', 'true') }),
  },
  'a validation fails': {
    category: 'validation',
    arrange: (shell) => run(shell, { ...fine, validations: tests('test -e wanted') }),
    told: /Edit the files in the sandbox/,
    mend: (shell, plan) => shell.write('wanted', '', plan.sandbox_path),
  },
  'a check needs a folder beside the project': {
    category: 'validation',
    arrange: (shell) => {
      shell.write('lib/index', '', shell.root)
      return run(shell, { ...fine, validations: tests('cat ../lib/index') })
    },
    told: /sandbox, at .*, has no siblings/,
    mend: (shell, plan) => symlinkSync(join(shell.root, 'lib'), join(plan.sandbox_path, '../lib')),
  },
  'a validation fails only on the merged files': {
    category: 'validation',
    arrange: outrun({ ...fine, validations: tests('! grep -qs bad theirs') }, commits('theirs', 'bad\n')),
    told: /newer files are in the sandbox/,
    mend: (shell, plan) => {
      expect(shell.read('theirs', plan.sandbox_path)).toBe('bad\n')
      shell.write('theirs', 'good\n', plan.sandbox_path)
    },
  },
  'a command breaks an invariant': {
    category: 'invariant',
    arrange: (shell) => run(shell, { read_only: true, ...fine }),
    told: /Change the step or the invariant/,
    mend: rewrite(fine),
  },
  'setup writes a file that is not ignored': {
    category: 'execution',
    arrange: (shell) => run(shell, { setup: 'touch junk', ...fine }),
    told: /have git ignore the files: in the sandbox/,
    mend: (shell, plan) => shell.write('.gitignore', 'junk\n', plan.sandbox_path),
  },
  'the project is away': {
    category: 'preflight',
    arrange: outrun(fine, (shell) => renameSync(shell.project, `${shell.project}-away`)),
    told: /is gone; put it back/,
    mend: (shell) => renameSync(`${shell.project}-away`, shell.project),
  },
  'the checkpoints are lost': {
    category: 'preflight',
    arrange: outrun(fine, (shell) => rmSync(join(shell.dataDir, 'repositories'), { recursive: true })),
  },
  'a link leads back into the project': {
    category: 'preflight',
    arrange: (shell) => {
      symlinkSync(join(shell.project, 'README.md'), join(shell.project, 'link'))
      return run(shell, fine)
    },
    told: /lead back into the project: link/,
    mend: (shell) => rmSync(join(shell.project, 'link')),
  },
  "git's index is locked": {
    category: 'resource',
    arrange: outrun(fine, (shell) => shell.write('.git/index.lock', '')),
    told: /remove the file/,
    mend: (shell) => rmSync(join(shell.project, '.git/index.lock')),
  },
  'the merge conflicts': {
    category: 'merge_conflict',
    arrange: outrun(fine, commits('fine', 'theirs\n')),
    told: /newer files are in the sandbox/,
    mend: (shell, plan) => shell.write('fine', 'both\n', plan.sandbox_path),
  },
  'the conflict has gone by the time of the sync': {
    category: 'merge_conflict',
    arrange: async (shell) => {
      const id = await outrun(fine, () => shell.write('fine', 'theirs\n'))(shell)
      rmSync(join(shell.project, 'fine'))
      return id
    },
  },
  'an ignored file is in the way': {
    category: 'merge_conflict',
    arrange: outrun(fine, (shell) => [shell.write('.git/info/exclude', 'fine\n'), shell.write('fine', 'mine\n')]),
    told: /Move them/,
    mend: (shell) => rmSync(join(shell.project, 'fine')),
  },
  'a branch would need a file that is not committed': {
    category: 'merge_conflict',
    arrange: (shell) => {
      shell.write('scratch', 'mine\n')
      return run(shell, { steps: steps('echo x >> scratch') }, '--apply', '--branch', 'topic')
    },
    told: /not committed: scratch/,
    mend: (shell) => shell.commit(),
  },
  'the branch has been taken since': {
    category: 'merge_conflict',
    arrange: async (shell) => {
      const id = await outrun(fine, commits('fine', 'theirs\n'), '--branch', 'topic')(shell)
      shell.git('reset', '-q', '--hard', 'HEAD^')
      shell.git('branch', 'topic')
      return id
    },
  },
  "the remote's branch is protected": {
    category: 'resource',
    arrange: onRemote('! grep -q " refs/heads/main"', fine),
  },
  'the remote refuses what a step made': {
    category: 'resource',
    arrange: onRemote('while read old new ref; do git cat-file -e $new:dump 2>/dev/null && exit 1; done; exit 0', {
      steps: steps('echo x > dump'),
    }),
    told: /remote refuses this checkpoint/,
    mend: rewrite(fine),
  },
  'an undo fails': {
    category: 'undo',
    arrange: async (shell) => {
      const id = await run(shell, { steps: [{ name: 'make', run: 'echo x > fine', undo: FAILS_UNTIL_FIXED }] })
      await attempt(shell, 'plan', 'rollback', id, 'base', '--yes')
      return id
    },
    told: /The undo of "make"/,
    mend: fix,
  },
  'two children conflict': {
    category: 'merge_conflict',
    arrange: withChildren({ steps: steps('echo $PLAN_ID > same') }, 2),
    told: /newer files are in the sandbox/,
    mend: inFailedChild('same'),
  },
  "a child's validation fails": {
    category: 'execution',
    arrange: withChildren({ ...fine, validations: tests('test -e wanted') }, 1),
    told: /in the sandbox of plan \w+ until/,
    mend: inFailedChild('wanted'),
  },
}

test.each(Object.entries(TROUBLES))('the advice leads to applied when %s', async (_, trouble) => {
  const shell = new Shell()
  const id = await trouble.arrange(shell)
  const status = async () => (await shell.json(0, 'plan', 'status', id)).data
  expect((await status()).error_details.error_category).toBe(trouble.category)

  let mend = trouble.mend
  const seen: string[] = []
  for (let plan = await status(); plan.state !== 'applied'; plan = await status()) {
    const said = plan.error_message && `${plan.error_message}\n${plan.error_details.recovery_hint}`
    if (mend && said && trouble.told?.test(said)) {
      await mend(shell, plan)
      mend = undefined
    }
    const [command] = plan.next_commands
    const situation = `${at(plan)}\n${said}\n${command}`
    expect(seen, 'the advice goes round in a circle').not.toContain(situation)
    seen.push(situation)
    const words = command.split(' ').slice(1)
    const asks = ['apply', 'retry', 'resume', 'rollback'].includes(words[1])
    const { data, messages } = await attempt(shell, ...words, ...(asks ? ['--yes'] : []))
    expect(data, `${command} was refused: ${JSON.stringify(messages)}`).toHaveProperty('state')
  }
  expect(mend, 'the cause was never named').toBeUndefined()
})

test('every category of failure is among them, but for a crash, which test/crashes follows', () => {
  const source = readFileSync(join(import.meta.dirname, '../../machines/model/errors.ts'), 'utf8')
  const categories = /type ErrorCategory =([^]*?)\n\n/.exec(source)?.[1].match(/\w+/g)
  const tried = new Set(['interrupted', ...Object.values(TROUBLES).map(({ category }) => category)])
  expect(tried).toEqual(new Set(categories))
})
