export type Environment = Record<string, string | undefined>

/** Shorter values are flags and counts more often than secrets, and would blank out ordinary words. */
export const MIN_LENGTH = 8

/** These mark a secret wherever they stand in a name, unless they are part of one of the `LOOKALIKES`. */
const SECRET_WORD = /KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|^PLANCHART_STORE$/i
const LOOKALIKES = /KEY(BOARD|CLOAK|MAP|WORD)|(MON|TUR)KEY|TOKENI[SZ]|SECRETAR/gi
/** These mark one only at the end: `NPM_AUTH` holds a secret, and `AUTH_PROVIDER` does not. */
const SECRET_ENDING =
  /((^|[_.-])(AUTH|BEARER|CREDS?|JWT|PAT|PW|SALT|SIG)|[_.-]PWD|(?<!ASK|BY|COM)PASS|AUTHORIZATION|COOKIE|CREDENTIALS?|SIGNATURE|WEBHOOK(_URL)?)$/i
/** With a path for its value, such a name says where a secret is kept. */
const LOCATION = /[_-](FILE|PATH|DIR|CREDENTIALS)$/i
const PATH = /^(\.{0,2}|~)\/[\w.@/ -]*$/

const URL_USER = /\b([a-z][a-z\d+.-]{0,30}):\/\/([^\s/:@]*)(?::([^\s/]*))?@/gi
/** In a URL's query, a connection string or a list of options. */
const PARAMETER = /(?<=^|[?&;,\s])([\w.-]{1,100})=([^&;,\s"']+)/g

/** The names of an application's plain settings. */
const SETTING =
  /(^|_)(BRANCH|BUCKET|DATABASE|DB|DIR|DOMAIN|EMAIL|ENV|ENVIRONMENT|FILE|HOST|LEVEL|LOCALE|MODE|MODEL|NAME|PATH|PORT|PROJECT|REGION|SCHEMA|TITLE|TZ|USER|USERNAME|VERSION|ZONE)$/i
const PLAIN_VALUES = [
  /^([A-Z]?[a-z]{1,14}([ ,/]+|$))+$|^[A-Z]{1,14}$/, // Words
  /^v?\d{1,8}([.:-]\d{1,5})*$/, // A number, a version, a date or an IP address
  /^([\w.+-]+@)?(localhost|([a-z\d-]+\.)+[a-z]{2,10})(:\d+)?$/, // A host or an e-mail address
  PATH,
]
const A_URL = /^[a-z][a-z\d+.:-]*:\/\//i
/** How a token looks in the path of a webhook's URL. */
const RANDOM_SEGMENT = /(?<=\/)(?=[\w-]*\d)[\w-]{20,}(?=[/?]|$)/g

export function isSecretName(name: string): boolean {
  return name !== 'PLAN_IDEMPOTENCY_KEY' && (SECRET_WORD.test(name.replace(LOOKALIKES, '')) || SECRET_ENDING.test(name))
}

/** The secrets among variables: the values of those with a secret's name, and the credentials inside any. */
export function secretsIn(env: Environment): string[] {
  return Object.entries(env).flatMap(([name, value = '']) => {
    if (value.length < MIN_LENGTH) return []
    const isSecret = isSecretName(name) && !(LOCATION.test(name) && PATH.test(value))
    return [...(isSecret ? [value] : []), ...credentialsIn(value)]
  })
}

/** A `.env` file exists to hold secrets, so there a value is one, whatever its name, unless it is plainly a setting. */
export function secretsInEnvFile(env: Environment): string[] {
  const unnamed = Object.entries(env).flatMap(([name, value = '']) => {
    if (A_URL.test(value)) return value.match(RANDOM_SEGMENT) ?? []
    return SETTING.test(name) || isPlain(value) ? [] : [value]
  })
  return [...secretsIn(env), ...unnamed]
}

function isPlain(value: string): boolean {
  return value.length <= 256 && PLAIN_VALUES.some((shape) => shape.test(value))
}

function credentialsIn(value: string): string[] {
  const inUrls = [...value.matchAll(URL_USER)].flatMap(([, scheme = '', user = '', password]) => {
    // Over HTTP a token often stands in for the user's name.
    const token = /^https?$/i.test(scheme) && /^(?=.*\d).{16}/.test(user) ? [user] : []
    // A development database's `postgres:postgres` must not blank out that word. Within a URL it is masked all the same.
    const isStock = password === undefined || [user, scheme, 'password'].includes(password)
    return isStock ? token : [...token, password]
  })
  const parameters = [...value.matchAll(PARAMETER)].flatMap(([, name = '', given = '']) =>
    isSecretName(name) || /^pwd$/i.test(name) ? [given] : [],
  )
  return [...inUrls, ...parameters].flatMap((secret) => [secret, percentDecoded(secret)])
}

function percentDecoded(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (bytes) => Buffer.from(bytes.replaceAll('%', ''), 'hex').toString())
}
