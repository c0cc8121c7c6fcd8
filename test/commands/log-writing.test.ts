import { existsSync, mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { LIMITS } from '../../machines/model/limits.ts'
import { Logs } from '../../store/logs/index.ts'
import { PrintableStream, printable } from '../../store/logs/printable.ts'
import { Secrets } from '../../store/secrets.ts'
import { scratch } from './scratch.ts'

const SOURCE = { phase: 'execute', step: 0, label: 'build', try: 1 } as const

function open(onEntry?) {
  const dataDir = scratch()
  const logs = new Logs(dataDir)
  const writer = logs.open('P', SOURCE, new Secrets({ KEY: 'sk-12345678' }), onEntry)
  const stored = async (stream?) => {
    let text = ''
    for await (const entry of logs.read('P')) if (!stream || entry.stream === stream) text += entry.text
    return text
  }
  return { dataDir, writer, stored, file: join(dataDir, 'logs/P/log.ndjson') }
}

test('a step that prints nothing touches no file', () => {
  const { dataDir, writer } = open()
  writer.write('stdout', '')
  expect([writer.close(), writer.tail(), readdirSync(dataDir)]).toEqual([[], '', []])
})

test('an entry is on disk, private to its user, as soon as it is written', async () => {
  const seen = []
  const { writer, stored, file } = open((entry) => seen.push(entry))
  writer.write('stderr', 'working')
  expect(await stored()).toBe('working')
  expect(seen).toEqual([{ ...SOURCE, at: expect.stringMatching(/^\d{4}-.*Z$/), stream: 'stderr', text: 'working' }])
  expect(statSync(file).mode & 0o777).toBe(0o600)
  writer.close()
})

test.each([
  ['code points', Buffer.from('日本語 🎉'), '日本語 🎉'],
  ['invalid UTF-8', Buffer.from([0x61, 0xff, 0x62, 0xe6, 0x97]), 'a\uFFFDb\uFFFD'],
  ['colours and cursor moves', '\x1b[1;31mred\x1b[0m\x1b[2J\x1b(B\x1bc!', 'red!'],
  ['titles and links', '\x1b]0;title\x07\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\', 'link'],
  ['carriage returns', '10%\r20%\r\n\ndone', '10%\n20%\n\ndone'],
  ['control characters', 'a\0\0\x08\x7f\x9b\tb', 'a␀␀␈\uFFFD\uFFFD\tb'],
  ['an escape that never ends', '\x1b]0;one\ntwo\x1b[3', '␛]0;one\ntwo␛[3'],
  ['a secret', 'key=sk-12345678; sk-12', 'key=***; sk-12'],
  ['a secret with colour inside', 'sk-\x1b[31m1234\x1b[0m5678', '***'],
])('%s: stored as text, whole or byte by byte', async (_name, output, expected) => {
  const { writer, stored } = open()
  writer.write('stdout', output)
  for (const byte of Buffer.from(output)) writer.write('stderr', Uint8Array.of(byte))
  expect(writer.close()).toEqual([])
  expect([await stored('stdout'), await stored('stderr')]).toEqual([expected, expected])
})

test('no control character gets through, wherever the output is cut', () => {
  const unit = fc.constantFrom('\x1b', '\x1b', '[', ']', '\\', '\x07', '\r', '\n', '1', 'm', '(', '\x9b')
  const property = fc.property(fc.array(fc.string({ unit })), (pieces) => {
    const stream = new PrintableStream()
    const text = pieces.map((piece) => stream.push(piece)).join('') + stream.rest()
    expect(text.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u)
    expect(text).toBe(printable(pieces.join('')))
  })
  fc.assert(property, { seed: 1, numRuns: 2000 })
})

test('a secret is masked when another stream speaks in the middle of it', async () => {
  const { writer, stored } = open()
  writer.write('stdout', 'sk-123')
  writer.write('stderr', 'warning\n')
  writer.write('stdout', '45678')
  writer.close()
  expect(await stored()).toBe('warning\n***')
})

test('the tail is the masked end of the output, before and after closing', () => {
  const { writer } = open()
  writer.write('stdout', `${'🎉'.repeat(5000)} sk-12345678 errors`)
  const expected = `${'🎉'.repeat(2042)} *** errors`
  expect(writer.tail().slice(-expected.length)).toBe(expected)
  writer.close()
  expect(writer.tail()).toBe(expected)
})

test('writes after closing are dropped, and a listener that throws is ignored', async () => {
  const { writer, stored } = open(() => {
    throw new Error('broken listener')
  })
  writer.write('log', 'early')
  writer.close()
  writer.write('log', 'late')
  expect([writer.close(), await stored()]).toEqual([[], 'early'])
})

test('past the limit, the head and the tail are kept with a note between them', async () => {
  const { writer, stored, file } = open()
  const mebibyte = Buffer.alloc(2 ** 20, 'x')
  writer.write('stdout', 'first\n')
  for (let count = 0; count < 80; count++) writer.write('stdout', mebibyte)
  writer.write('stdout', 'last\n')
  expect(writer.close()).toEqual([
    'The log of "build" passed the limit of 64 MiB, so only its start and its end are kept',
  ])
  expect(statSync(file).size).toBeLessThanOrEqual(LIMITS.logBytes)
  expect(statSync(file).size).toBeGreaterThan(LIMITS.logBytes * 0.99)
  expect((await stored()).replaceAll(/x+/g, 'x')).toBe(
    'first\nx\n[The log passed the limit of 64 MiB. Output is omitted here, up to its last part.]\nxlast\n',
  )
})

test('output just under the limit is kept whole', async () => {
  const { writer, stored } = open()
  const size = LIMITS.logBytes - 2 ** 19
  writer.write('stdout', Buffer.alloc(size, 'x'))
  expect(writer.close()).toEqual([])
  expect((await stored()).length).toBe(size)
})

test.runIf(existsSync('/dev/full'))('a full disk is reported by close, and the tail still works', () => {
  const { dataDir, writer, file } = open()
  mkdirSync(join(dataDir, 'logs/P'), { recursive: true })
  symlinkSync('/dev/full', file)
  writer.write('stdout', 'one ')
  writer.write('stdout', 'two')
  expect(writer.close()).toEqual([expect.stringMatching(/^The log of "build" is incomplete.*ENOSPC/)])
  expect(writer.tail()).toBe('one two')
})

test('a log folder that cannot be made is reported by close', () => {
  const { dataDir, writer } = open()
  writeFileSync(join(dataDir, 'logs'), '')
  writer.write('stdout', 'one')
  expect(writer.close()).toEqual([expect.stringContaining('ENOTDIR')])
})
