import { resolve } from 'node:path'
import { PlanchartError } from '../../../machines/model/errors.ts'

/** The others, such as `ext`, run a program that the address names. */
export const PROTOCOLS = ['https', 'http', 'ssh', 'git', 'file']

const WITH_SCHEME = /^([a-z][\w+.-]*):\/\/(?:(.*)@)?/i
/** As git reads it: a colon before any slash. */
const LIKE_SCP = /^[^/]+:/

/** Gives the address as it is to be stored. A refusal does not repeat it, since it may hold a password. */
export function parseAddress(given: string): string {
  const scheme = WITH_SCHEME.exec(given)?.[1]
  const isOdd = /^-|^[^/]*::|^(\w+:\/\/)?([^/]*@)?-|\p{Cc}/u.test(given)
  if (isOdd || (scheme !== undefined && !PROTOCOLS.includes(scheme))) {
    const forms = `a path, user@host:path, or a URL that starts with ${PROTOCOLS.join(', ')}`
    throw new PlanchartError('INVALID_INPUT', `The remote is not an address that Planchart can use. Give ${forms}.`)
  }
  return LIKE_SCP.test(given) ? given : resolve(given)
}

/** Over HTTP a token often stands in for the user's name, so that goes too. */
function credentialsIn(address: string): string {
  const [, scheme, user] = WITH_SCHEME.exec(address) ?? []
  if (user === undefined || scheme === 'file') return ''
  return scheme === 'ssh' ? user.replace(/^[^:]*/, '') : `${user}@`
}

export function withoutCredentials(address: string): string {
  return address.replace(credentialsIn(address), '')
}

/** Takes an address's credentials out of what git or a server has said. */
export function maskCredentials(text: string, address: string): string {
  const credentials = credentialsIn(address)
  const secret = credentials.replace(/@$/, '').replace(/^[^:]*:(?=.)/, '')
  return secret === '' ? text : text.replaceAll(credentials, '').replaceAll(secret, '***')
}
