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
