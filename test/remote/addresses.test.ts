import { once } from 'node:events'
import { chmodSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { expect, onTestFinished, test, vi } from 'vitest'
import { parseAddress, withoutCredentials } from '../../store/git/remote/address.ts'
import { Shell } from '../cli/shell.ts'
import { at, steps } from '../support/world.ts'
import { Fleet } from './support.ts'

const PASSWORD = 'opensesame'
const ACTION = { retry: { maxRetries: 0 }, steps: steps('echo 1 > one') }

/** A server of the test's own that asks for credentials, and then answers with this status. */
async function serve(status: number) {
  const logins: string[] = []
  const server = createServer(({ headers: { authorization } }, response) => {
    if (authorization) logins.push(atob(authorization.slice('Basic '.length)))
    response.writeHead(authorization ? status : 401, { 'www-authenticate': 'Basic', 'content-type': 'text/plain' })
    response.end(`no luck with ${logins.at(-1)}\n`)
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  vi.stubEnv('no_proxy', '127.0.0.1')
  return { server, logins, host: `127.0.0.1:${(server.address() as AddressInfo).port}` }
}

test.each([
  ['https://me:secret@example.com/a.git', 'https://example.com/a.git'],
  ['https://token@example.com/a.git', 'https://example.com/a.git'],
  ['https://me:a@b/c@example.com/a.git', 'https://example.com/a.git'],
  ['ssh://git:secret@example.com/a.git', 'ssh://git@example.com/a.git'],
  ['ssh://git@example.com/a.git', 'ssh://git@example.com/a.git'],
  ['git@example.com:team/a.git', 'git@example.com:team/a.git'],
  ['ssh://[::1]/a.git', 'ssh://[::1]/a.git'],
  ['file:///srv/a@b.git', 'file:///srv/a@b.git'],
  ['a.git', join(process.cwd(), 'a.git')],
])('%s is shown as %s', (given, shown) => {
  expect(withoutCredentials(parseAddress(given))).toBe(shown)
})

test.each(['--upload-pack=x', 'ext::x', 'fd::3', 'ftp://example.com/a', 'ssh://-x/a', 'git@-x:a', 'a\nb'])(
  '%j is refused as an address',
  (given) => expect(() => parseAddress(given)).toThrow(/not an address that Planchart can use/),
)

test.each([
  [401, 'authentication'],
  [403, 'authentication'],
  [503, 'transient'],
  [404, 'resource'],
])('status %i is a failure of the category %s, and the password is sent but never shown', async (status, category) => {
  const fleet = new Fleet()
  const { host, logins } = await serve(status)
  const a = fleet.machine('a')
  const project = await a.projects.create({
    name: 'web',
    remote: `http://me:${PASSWORD}@${host}/a.git`,
    branch: 'main',
  })
  const plan = await fleet.plan(a, ACTION, { projects: ['web'] })
  expect(await plan.execute()).toMatchObject({ state: 'errored', errorDetails: { errorCategory: category } })
  expect(logins).toContain(`me:${PASSWORD}`)

  const file = join(fleet.root, 'plans.archive')
  await a.export(file)
  const shown = [project, await a.projects.list(), await plan.events(), gunzipSync(readFileSync(file)).toString()]
  expect(JSON.stringify(shown)).not.toContain(PASSWORD)
  await a.projects.delete('web')
  expect(await a.store.listDocuments('project address')).toEqual([])
})

test('git asks no one for a password', async () => {
  const fleet = new Fleet()
  const { host } = await serve(200)
  const asker = fleet.write('ask', '#!/bin/sh\necho asked >> $NOTES\n', fleet.root)
  chmodSync(asker, 0o755)
  vi.stubEnv('GIT_ASKPASS', asker)
  const creating = fleet.machine('a').projects.create({ name: 'web', remote: `http://${host}/a.git` })
  await expect(creating).rejects.toThrow(/could not read Username/)
  expect(fleet.noted()).toEqual([])
})

test('a checkpoint outlasts a short outage, and a long one at the gate is transient', async () => {
  const fleet = new Fleet()
  const plan = await fleet.plan(fleet.machine('a'), { ...ACTION, steps: steps('echo ran >> $NOTES; echo 1 > one') })
  fleet.hook('pre-receive', 'test -e $NOTES || exit 0; rm $0; echo connection reset; exit 1')
  expect(at(await plan.execute())).toBe('execute/complete')
  expect(fleet.noted()).toEqual(['ran'])

  const { host } = await serve(503)
  fleet.git('config', '--global', `url.http://me:x@${host}/.insteadOf`, fleet.remote)
  const there = await fleet.machine('b').plans.get(plan.id)
  expect(await there.apply()).toMatchObject({ state: 'errored', errorDetails: { errorCategory: 'transient' } })
  const refusal = { code: 'IO_ERROR', message: expect.stringMatching(/^Could not read .*503/) }
  await expect(there.diff()).rejects.toMatchObject(refusal)
  await expect(there.sync()).rejects.toMatchObject(refusal)
  expect((await fleet.machine('c').doctor()).findings).toMatchObject([{ check: 'checkpoints', command: null }])
})

test('a remote that goes down just before the push fails the apply as transient', async () => {
  const fleet = new Fleet()
  const { server, host } = await serve(200)
  const redirect = `url.http://${host}/.insteadOf`
  const outages = [() => (server.close(), fleet.git('config', '--global', redirect, fleet.remote))]
  const fault = (point) => {
    if (point === 'apply.locked') outages.pop()?.()
  }
  const plan = await fleet.plan(fleet.machine('a', { fault }), ACTION)
  await plan.execute()
  expect(await plan.apply()).toMatchObject({ state: 'errored', errorDetails: { errorCategory: 'transient' } })
  fleet.git('config', '--global', '--unset', redirect)
  expect(at(await plan.retry())).toBe('apply/applied')
})

test('the command line registers a remote, and shows it without its password', async () => {
  const shell = new Shell()
  const { host } = await serve(200)
  const remote = `http://me:${PASSWORD}@${host}/a.git`
  expect(await shell.text('project', 'create', 'web', '--remote', remote, '--branch', 'next')).toContain(`//${host}`)
  expect(await shell.text('project', 'show', 'web')).toMatch(/Remote.*http:\/\/127.*\n.*Branch.*next/)
})

test('a project takes the default branch, and says what is wrong with any other input', async () => {
  const fleet = new Fleet()
  const { projects } = fleet.machine('a')
  const create = (input) => projects.create({ name: 'web', remote: fleet.remote, ...input }, { update: true })
  fleet.onRemote('branch', 'develop')
  expect(await create({})).toMatchObject({ remote: fleet.remote, branch: 'main' })
  await expect(create({ path: '.' })).rejects.toThrow(/either a path or a remote/)
  await expect(create({ include: ['.env'] })).rejects.toThrow(/cannot include ignored files/)
  await expect(create({ branch: '*' })).rejects.toThrow(/not a valid name/)
  fleet.onRemote('symbolic-ref', 'HEAD', 'refs/heads/gone')
  await expect(create({})).rejects.toThrow(/no default branch. Name one/)
})

test('a plan stops when its branch is missing, or its project has become another', async () => {
  const fleet = new Fleet()
  const a = fleet.machine('a')
  await a.projects.create({ name: 'web', remote: fleet.remote, branch: 'mai' })
  const plan = await fleet.plan(a, ACTION, { projects: ['web'] })
  expect((await plan.execute()).errorMessage).toContain('has no branch "mai"')
  await a.projects.create({ name: 'web', path: fleet.project }, { update: true })
  expect((await plan.retry()).errorMessage).toMatch(/not the repository.*--remote URL/)
  expect((await a.doctor()).findings).toMatchObject([{ check: 'project' }])
})
