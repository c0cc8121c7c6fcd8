import { timingSafeEqual } from 'node:crypto'
import type { IncomingMessage } from 'node:http'
import { HttpError } from './http.ts'

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
]

/** Sent with every answer. */
export const HEADERS = new Map([
  ['content-security-policy', POLICY.join('; ')],
  ['cross-origin-opener-policy', 'same-origin'],
  ['cross-origin-resource-policy', 'same-origin'],
  ['x-content-type-options', 'nosniff'],
  // The page's address holds the token.
  ['referrer-policy', 'no-referrer'],
  // A proxy that compresses or buffers would hold back the streams.
  ['cache-control', 'no-store, no-transform'],
  ['x-accel-buffering', 'no'],
])

/** Another site can point a name of its own at this machine, or send requests here from its pages. */
export function checkSource({ headers: { host, origin }, socket }: IncomingMessage): void {
  const ours = ['127.0.0.1', 'localhost'].map((name) => new URL(`http://${name}:${socket.localPort}`).host)
  if (!ours.includes(host ?? '')) throw new HttpError(403, `This server answers only as ${ours.join(' or ')}.`)
  if (origin !== undefined && origin !== `http://${host}`) {
    throw new HttpError(403, 'This server answers only its own page.')
  }
}

const LOOPBACK_ADDRESS = /^(::1$|(::ffff:)?127\.)/
const LOOPBACK_HOST = /^(127\.0\.0\.1|\[::1\]|([\w-]+\.)*localhost)(:\d+)?$/

/** The same two checks on a host's server, which may have any public name and may speak HTTPS. */
export function checkMountedSource({ headers: { host = '', origin }, socket }: IncomingMessage, origins: URL[]): void {
  const advice = 'Behind a proxy, give visualizerHandler the public address in `origins`.'
  const isLocal = LOOPBACK_ADDRESS.test(socket.localAddress ?? '')
  if (isLocal && !LOOPBACK_HOST.test(host) && !origins.some((ours) => ours.host === host)) {
    throw new HttpError(403, `On the loopback address this server answers only as localhost or 127.0.0.1. ${advice}`)
  }
  const named = origins.some((ours) => ours.host === host) ? [] : [`http://${host}`, `https://${host}`]
  if (origin !== undefined && ![...named, ...origins.map((ours) => ours.origin)].includes(origin)) {
    throw new HttpError(403, `This server answers only its own page. ${advice}`)
  }
}

export function checkToken({ headers }: IncomingMessage, token: string): void {
  const [given, expected] = [Buffer.from(headers.authorization ?? ''), Buffer.from(`Bearer ${token}`)]
  if (given.length === expected.length && timingSafeEqual(given, expected)) return
  throw new HttpError(401, 'The token is missing or wrong. Open the address that the server printed when it started.')
}
