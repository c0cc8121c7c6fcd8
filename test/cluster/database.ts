import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'
import pg from 'pg'
import { inject, onTestFinished } from 'vitest'
import { type PostgresStoreOptions, postgresStore } from '../../store/postgres/index.ts'

export async function sql(url: string, text: string, values?: unknown[]) {
  const client = new pg.Client(url)
  await client.connect()
  return (await client.query(text, values).finally(() => client.end())).rows
}

/** A database of its own on the shared server. */
export async function emptyDatabase() {
  const name = `test_${randomBytes(6).toString('hex')}`
  await sql(inject('serverUrl'), `CREATE DATABASE ${name}`)
  return inject('serverUrl').replace(/postgres$/, name)
}

export function openStore(url: string, options?: PostgresStoreOptions) {
  const store = postgresStore(url, options)
  onTestFinished(() => store.close())
  return store
}

/** The way to a database, with a cable that can be pulled. */
export async function cable(url: string) {
  const target = new URL(url)
  const port = Number(target.port)
  const sockets = new Set<Socket>()
  const state = { isCut: false, loseAnswerTo: undefined as string | undefined }
  const server = createServer((client) => {
    if (state.isCut) return void client.destroy()
    const database = connect(port, '127.0.0.1')
    let isDoomed = false
    for (const socket of [client, database]) {
      sockets.add(socket.setNoDelay().on('error', () => {}))
      socket.on('close', () => [client, database].map((end) => end.destroy()))
    }
    client.on('data', (bytes) => {
      isDoomed ||= state.loseAnswerTo !== undefined && bytes.includes(state.loseAnswerTo)
      if (isDoomed) state.loseAnswerTo = undefined
      database.write(bytes)
    })
    database.on('data', (bytes) => (isDoomed ? client.destroy() : client.write(bytes)))
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  target.port = String((server.address() as AddressInfo).port)
  onTestFinished(() => void server.close())
  return {
    url: target.href,
    cut() {
      state.isCut = true
      for (const socket of sockets) socket.destroy()
    },
    mend: () => void (state.isCut = false),
    /** The next statement that holds this text is carried out, and its sender is never told. */
    loseAnswerTo: (text: string) => void (state.loseAnswerTo = text),
  }
}
