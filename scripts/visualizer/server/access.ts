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
  ['cache-control', 'no-store'],
])

/** Another site can point a name of its own at this machine, or send requests here from its pages. */
export function checkSource({ headers: { host, origin }, socket }: IncomingMessage): void {
  const ours = ['127.0.0.1', 'localhost'].map((name) => new URL(`http://${name}:${socket.localPort}`).host)
  if (!ours.includes(host ?? '')) throw new HttpError(403, `This server answers only as ${ours.join(' or ')}.`)
  if (origin !== undefined && origin !== `http://${host}`) {
    throw new HttpError(403, 'This server answers only its own page.')
  }
}

export function checkToken({ headers }: IncomingMessage, token: string): void {
  const [given, expected] = [Buffer.from(headers.authorization ?? ''), Buffer.from(`Bearer ${token}`)]
  if (given.length === expected.length && timingSafeEqual(given, expected)) return
  throw new HttpError(401, 'The token is missing or wrong. Open the address that the server printed when it started.')
}
