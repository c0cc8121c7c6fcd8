import { expect, test } from 'vitest'
import { at, latch, steps, World } from '../support/world.ts'
import { Tab } from './browser.ts'

const FILES = '.file > header code'

test('a conflict is synced, mended and applied, through a review that is bound to the files it shows', async () => {
  const world = new World()
  const runtime = world.open()
  const plan = await world.plan(runtime, { steps: steps('echo plan > README.md') })
  const { sandboxPath } = await plan.execute()
  world.write('README.md', 'project\n')
  world.commit()
  const tab = await Tab.on(runtime, plan.id)

  await tab.press('Apply')
  await tab.confirm('Apply')
  await tab.shows('apply/constrained')
  await tab.lists('.card .snippet pre', [sandboxPath])
  await tab.press('Sync')
  await tab.lists('.card .markers code', ['README.md'])
  await tab.press('Retry')
  await tab.says('dialog .line.marker', '<<<<<<<')
  expect(await tab.button('Apply').isEnabled()).toBe(false)

  world.write('README.md', 'both\n', sandboxPath)
  await tab.press('Show them as they are now')
  await tab.lists('dialog .line.added', ['both'])
  await tab.lists('.card .markers', [])

  // An edit that comes between the last look and the click.
  await tab.page.route('**/retry', (route) => (world.write('README.md', 'unseen\n', sandboxPath), route.continue()), {
    times: 1,
  })
  await tab.press('Apply')
  await tab.says('dialog .notice', 'have changed since they were reviewed')
  expect([at(await plan.status()), world.read('README.md')]).toEqual(['apply/constrained', 'project\n'])

  await tab.press('Show them as they are now')
  await tab.lists('dialog .line.added', ['unseen'])
  await tab.confirm('Apply')
  await tab.shows('apply/applied')
  await tab.lists('.card h2', [`1 file committed as ${world.git('rev-parse', 'HEAD').slice(0, 10)} on main`])
  expect(world.git('show', 'HEAD:README.md')).toBe('unseen')
})

test("a child's conflict is mended from its parent's page", async () => {
  const world = new World()
  const runtime = world.open()
  const part = {
    description: 'A part',
    arguments: [{ name: 'name' }],
    steps: [{ name: 'write', approval: true, run: 'echo "$PLAN_ARG_NAME" > README.md' }],
  }
  await runtime.actions.create({ name: 'part', ...part })
  const plans = ['api', 'web'].map((name) => ({ name, action: 'part', args: { name } }))
  const parent = await world.plan(runtime, { steps: [{ name: 'all', children: { maxParallel: 1, plans } }] })
  const web = await runtime.plans.get((await parent.execute()).childPlans.find(({ name }) => name === 'web').planId)
  const { sandboxPath } = await web.status()
  const tab = await Tab.on(runtime, parent.id)

  // The second card moves up under the pointer, and must not take a click that was meant for the first.
  const second = await tab
    .button('Approve')
    .nth(1)
    .evaluateHandle((button) => {
      const seen = { wasDisabled: false }
      new MutationObserver(() => (seen.wasDisabled = true)).observe(button, { attributeFilter: ['disabled'] })
      return seen
    })
  await tab.button('Approve').first().click()
  await tab.lists('.children a', ['web paused', 'api merged'])
  expect(await second.jsonValue()).toEqual({ wasDisabled: true })
  await tab.press('Approve')
  await tab.lists('.children a', ['web constrained', 'api merged'])
  expect(await tab.page.locator('.card .owner').getAttribute('href')).toBe(`#/plans/${web.id}`)
  await tab.press('Sync web')
  await tab.lists('.card .markers code', ['README.md'])
  await tab.lists('.card .snippet pre', [sandboxPath])
  world.write('README.md', 'api and web\n', sandboxPath)
  await tab.press('Resume')
  await tab.shows('execute/complete')
  await tab.press('Apply')
  await tab.lists('dialog .line.added', ['api and web'])
  await tab.confirm('Apply')
  await tab.shows('apply/applied')
  expect(world.read('README.md')).toBe('api and web\n')
})

test('every kind of change is counted and shown as what it is, and only the ticked files are applied', async () => {
  const world = new World()
  world.write('src/sum.ts', 'export const total = price + tax\n')
  world.write('src/old "é".txt', 'one\ntwo\nthree\nfour\n')
  world.write('run.sh', 'true\n')
  world.commit()
  const runtime = world.open()
  const changes = [
    'seq 60000 > a.lock',
    'sed -i s/tax/duty/ src/sum.ts',
    'mv src/old* "src/new é.txt"',
    'echo five >> "src/new é.txt"',
    'chmod +x run.sh',
    'head -c 9 /dev/zero > logo.png',
  ]
  const plan = await world.plan(runtime, { steps: steps(changes.join(' && ')) })
  await plan.execute()
  const tab = await Tab.on(runtime, plan.id)
  const { page } = tab
  const asked: string[] = []
  page.on('request', (request) => asked.push(new URL(request.url()).searchParams.get('path')))

  await tab.press('Apply')
  const tree = ['src/', 'new é.txt +1', 'sum.ts +1 −1', 'a.lock +60,000', 'logo.png', 'run.sh']
  await tab.lists('dialog .file-tree li', tree)
  await tab.says('dialog .caption', /5 files changed in all\+60,002 −1/)
  expect(await tab.texts('dialog .file .tag')).toEqual(['renamed', 'added', 'added', 'binary', 'mode 644 → 755'])
  await tab.says(`dialog ${FILES}`, 'src/old "é".txt → src/new é.txt')
  await tab.lists('dialog .line.added', ['five', 'export const total = price + duty'])
  expect(await tab.texts('dialog mark')).toEqual(['tax', 'duty'])
  expect(await tab.texts('dialog .line.added .hljs-keyword')).toEqual(['export', 'const'])
  await tab.press('Side by side')
  await tab.lists('dialog [aria-label="src/sum.ts"] .pair mark', ['tax', 'duty'])

  expect(asked).not.toContain('a.lock')
  await tab.press('a.lock +60,000')
  await page.locator('dialog [aria-label="a.lock"] .line').first().waitFor()
  await page.locator('dialog [aria-label="logo.png"]').scrollIntoViewIfNeeded()
  await page.locator('dialog .line', { hasText: /^60000$/ }).waitFor()
  expect(await page.locator('dialog .line').count()).toBeLessThan(2000)

  await page.getByLabel('Apply all files').uncheck()
  expect(await tab.button('Apply 0 of 5 files').isEnabled()).toBe(false)
  await page.getByLabel('Apply src/', { exact: true }).check()
  await page.getByLabel('Commit message').fill('Only the sources')
  await tab.confirm('Apply 2 of 5 files')
  await tab.says('.card', /committed as .* on mainLeft out: a.lock, logo.png, run.sh/)
  expect(world.git('-c', 'core.quotePath=false', 'show', '--format=%s', '--name-only').split('\n')).toEqual([
    'Only the sources',
    '',
    'src/new é.txt',
    'src/sum.ts',
  ])
  expect([world.git('status', '--porcelain'), world.read('a.lock'), world.read('src/old "é".txt')]).toEqual([
    '',
    null,
    null,
  ])
})

test('a retry shows the part and the branch that were asked for, and a failed validation shows the sandbox', async () => {
  const world = new World()
  const runtime = world.open()
  const validations = [{ name: 'pair', run: 'test -e b' }]
  const plan = await world.plan(runtime, { steps: steps('touch a b c'), validations })
  const { sandboxPath } = await plan.execute()
  await plan.apply({ only: ['a'], branch: 'part' })
  const tab = await Tab.on(runtime, plan.id)

  await tab.lists('.card .snippet pre', [sandboxPath])
  await tab.press('Retry')
  await tab.button('Apply 1 of 3 files').waitFor()
  expect(await tab.page.getByLabel('Branch', { exact: true }).inputValue()).toBe('part')
  await tab.page.getByLabel('Apply b').check()
  await tab.confirm('Apply 2 of 3 files')
  await tab.says('.card h2', /2 files committed as \w+ on part/)
  expect([world.git('ls-tree', '--name-only', 'part'), world.read('a')]).toEqual(['README.md\na\nb', null])
})

test('a plan whose profile would apply it stops for the review, and once applied it can be undone', async () => {
  const world = new World()
  const runtime = world.open()
  const made = { name: 'make', approval: true, run: 'echo made > a', undo: 'echo unmade >> "$NOTES"' }
  const plan = await world.plan(runtime, { steps: [made] }, { automationProfile: 'ci' })
  await plan.execute({ through: 'apply' })
  const tab = await Tab.on(runtime, plan.id)
  await tab.says('.card', 'from here it stops for your review')
  await tab.press('Approve')
  await tab.press('Apply')
  expect(world.read('a')).toBeNull()
  await tab.confirm('Apply')

  await tab.press('Undo')
  await tab.confirm('Prepare the undo')
  await tab.says('.details', made.undo)
  await tab.press('Approve')
  await tab.press('Apply')
  await tab.lists('dialog .line.removed', ['made'])
  expect([world.read('a'), world.noted()]).toEqual(['made\n', ['unmade']])
  await tab.confirm('Apply')
  await tab.shows('apply/applied')
  expect(world.read('a')).toBeNull()
  await tab.page.locator('.facts a').click()
  await tab.says('.card', 'It has been undone by')
})

test('Changes follows edits in the sandbox, never shows old files under a new caption, and says what was left uncommitted', async () => {
  const world = new World()
  world.write('README.md', 'hello\n\n\n\n\nmine\n')
  const runtime = world.open()
  const plan = await world.plan(runtime, { steps: steps('echo one > a', 'sed -i s/hello/hi/ README.md') })
  const { sandboxPath } = await plan.execute()
  const tab = await Tab.on(runtime, plan.id)

  await tab.lists('.line.added', ['hi', 'one'])
  world.write('a', 'two\n', sandboxPath)
  await tab.lists('.line.added', ['hi', 'two'])

  const slow = latch()
  await tab.page.route('**/diff?to=*', (route) => slow.opened.then(() => route.continue()))
  await tab.chooseMoment('step-0')
  await tab.says('.panel-changes', /^Comparing the files…$/)
  slow.open()
  await tab.says('.caption', '1 file changed as of “step-0”')
  await tab.lists('.line.added', ['one'])

  await tab.press('Apply')
  await tab.confirm('Apply')
  await tab.lists('.card h2', ['2 files changed, and left uncommitted'])
  await tab.says('.card', 'because you have uncommitted work in README.md')
})
