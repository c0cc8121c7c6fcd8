import { PlanchartError } from '../../machines/model/errors.ts'

/** A database's URL as it may be shown. Throws if it is not one, and then shows none of it. */
export function withoutPassword(url: string): string {
  // `postgres://me@/db?host=/run/postgresql` names no host, which `URL` does not allow after a user.
  const [, scheme, user, host = '', path = '', query] =
    /^(postgres(?:ql)?:\/\/)(?:([^:/?#]*)(?::[^/?#]*)?@)?([^/?#@]*)(\/[^?#@]*)?(?:\?([^#]*))?$/.exec(url) ?? []
  const parameters = [...new URLSearchParams(query)]
  // An `@` in a name is the rest of a password that held a `?`.
  if (!scheme || !URL.canParse(scheme + host) || parameters.some(([name]) => name.includes('@'))) {
    const form = 'postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any of / ? # in the password percent-encoded'
    throw new PlanchartError('INVALID_INPUT', `The store must be a URL such as ${form}`)
  }
  const shown = String(new URLSearchParams(parameters.filter(([name]) => !/password/i.test(name))))
  return `${scheme}${user ? `${user}@` : ''}${host}${path}${shown && `?${shown}`}`
}

/** Named for the database alone, because a server has many names, and a failover gives it another. */
export function subfolderOf(address: string): string {
  const [, database = ''] = /\/\/[^/?]*\/([^?]*)/.exec(address) ?? []
  return `postgres-${encodeURIComponent(database)}`
}
