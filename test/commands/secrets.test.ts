import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Secrets } from '../../store/secrets.ts'

test.each(['API_KEY', 'npm_token', 'MySecretThing', 'PGPASSWORD'])('the value of %s is masked', (name) => {
  expect(new Secrets({ [name]: 'a.b*c+d$' }).mask('<a.b*c+d$> a.b*c+d$a.b*c+d$')).toBe('<***> ******')
})

test('short values, other variables and the idempotency key are left alone', () => {
  const env = { KEY: '1234567', HOME: '/home/someone', PLAN_IDEMPOTENCY_KEY: 'plan-step-0', TOKEN: undefined }
  expect(new Secrets(env).mask('1234567 /home/someone plan-step-0')).toBe('1234567 /home/someone plan-step-0')
})

test('a value that a later environment overrides is still masked', () => {
  expect(new Secrets({ KEY: 'first-value' }, { KEY: 'second-value' }).mask('first-value second-value')).toBe('*** ***')
})

test('secrets that overlap or hold one another leave nothing showing', () => {
  const secrets = new Secrets({ A_KEY: 'abcdefgh', B_KEY: 'abcdefgh-long', C_KEY: 'efgh1234' })
  expect(secrets.mask('abcdefgh-long abcdefgh1234 abcdefgh')).toBe('*** *** ***')
})

test('a secret is masked when trimmed, quoted as JSON or put in a URL', () => {
  const secrets = new Secrets({ PASSWORD: 'p@ss "word"\r\n', KEY: 'line one\r\nline two' })
  expect(secrets.mask('p@ss "word"|p@ss \\"word\\"|p%40ss%20%22word%22|line one\nline two')).toBe('***|***|***|***')
})

test('only an ending that could begin a secret is held back', () => {
  const masker = new Secrets({ KEY: 'sk-12345678' }).masker()
  expect(masker.push('waiting...')).toBe('waiting...')
  expect(masker.push(' sk-123')).toBe(' ')
  expect(masker.push('45678')).toBe('***')
  expect(masker.push(' sk-1')).toBe(' ')
  expect(masker.push('x s')).toBe('sk-1x ')
  expect(masker.rest()).toBe('s')
})

test('the result is the same wherever the text is cut, and holds no secret', () => {
  const word = (minLength, maxLength) => fc.string({ unit: fc.constantFrom('a', 'a', 'a', 'b'), minLength, maxLength })
  const property = fc.property(word(8, 9), word(8, 12), fc.array(word(0, 12), { minLength: 6 }), (one, two, pieces) => {
    const secrets = new Secrets({ A_KEY: one, B_KEY: two })
    const masker = secrets.masker()
    const masked = pieces.map((piece) => masker.push(piece)).join('') + masker.rest()
    expect(masked).toBe(secrets.mask(pieces.join('')))
    expect(masked.includes(one) || masked.includes(two)).toBe(false)
  })
  fc.assert(property, { seed: 1, numRuns: 2000 })
})

test.each([
  'DB_PASSWD',
  'SMTP_PASS',
  'SSHPASS',
  'MYSQL_PWD',
  'GPG_PASSPHRASE',
  'GH_PAT',
  'npm_config__auth',
  'SLACK_WEBHOOK_URL',
])('so is the value of %s', (name) =>
  expect(new Secrets({ [name]: 'made-up-value' }).mask('made-up-value')).toBe('***'),
)

test.each([
  ['PWD', '/home/someone'],
  ['OLDPWD', '/home/someone'],
  ['GIT_AUTHOR_NAME', 'Some Body'],
  ['SSH_AUTH_SOCK', '/run/agent.sock'],
  ['GIT_ASKPASS', '/usr/bin/askpass'],
  ['AUTH_PROVIDER', 'directory'],
  ['keyword', 'deprecated'],
  ['TOKEN_FILE', '/run/secrets/token'],
])('%s is no secret', (name, value) => expect(new Secrets({ [name]: value }).mask(value)).toBe(value))

test.each([
  ['postgres://app:made%2Dup-1@db.invalid/app', 'made-up-1 made%2Dup-1 app', '*** *** app'],
  ['redis://:made@up-22@cache.invalid', 'made@up-22', '***'],
  ['https://madeup0123456789@git.invalid/a.git', 'madeup0123456789', '***'],
  ['https://api.invalid/v1?page=12345678&access_token=made-up-3', '12345678 made-up-3', '12345678 ***'],
  ['Server=database;Pwd=made-up-4;', 'database made-up-4', 'database ***'],
  [
    'postgres://postgres:postgres@db/app',
    'postgres://postgres:postgres@db postgres',
    'postgres://postgres:***@db postgres',
  ],
])('only the credentials in %s are masked, whatever the name', (value, text, expected) => {
  expect(new Secrets({ TARGET: value }).mask(text)).toBe(expected)
})

test("any URL's password is masked wherever the text is cut, and a port is left alone", () => {
  const text = 'ftp://me:pw@a.invalid {"url":"http://localhost:3000","to":"me@a.invalid"} ssh://git@a:22/b http://a:80'
  for (let size = 1; size <= text.length; size++) {
    const masker = new Secrets().masker()
    const pieces = text.match(new RegExp(`.{1,${size}}`, 'g')) ?? []
    expect(pieces.map((piece) => masker.push(piece)).join('') + masker.rest()).toBe(text.replace(':pw@', ':***@'))
  }
})

test('in a .env file every value is a secret but a plain setting', () => {
  const plain = [
    'production',
    'Europe/Amsterdam',
    'db.example.com',
    '192.168.10.20',
    'http://localhost:3000/api',
    './var/uploads',
  ]
  const secrets = new Secrets()
  secrets.addEnvFile({
    ...Object.fromEntries(plain.map((value, index) => [`V${index}`, value])),
    AWS_REGION: 'eu-central-1',
    STRIPE: 'made_up_5555',
    ALERTS: 'https://hooks.invalid/services/madeup66666666666666666',
    DB_PASSWORD: 'blueberry',
  })
  const kept = `${plain.join(' ')} eu-central-1`
  expect(secrets.mask(`${kept} made_up_5555 madeup66666666666666666 blueberry`)).toBe(`${kept} *** *** ***`)
})
