import type { Json, JsonObject } from '../machines/model/json.ts'
import { UrlPasswords } from './secrets/url-passwords.ts'
import { type Environment, MIN_LENGTH, secretsIn, secretsInEnvFile } from './secrets/values.ts'

export const MASK = '***'

/**
 * The values that must reach no log and no error: those in some environments, and any that are added.
 *
 * @example new Secrets({ API_KEY: 'sk-12345678' }).mask('bad key sk-12345678') // 'bad key ***'
 */
export class Secrets {
  readonly #envs: Environment[]
  #spellings: string[] | undefined

  constructor(...envs: Environment[]) {
    this.#envs = envs
  }

  mask(text: string): string {
    const masker = this.masker()
    return masker.push(text) + masker.rest()
  }

  /** For text that may be run as a command, where the password in a URL that is nobody's secret has to stay. */
  maskKnown(text: string): string {
    const known = new KnownValues(this.#known())
    return known.push(text) + known.rest()
  }

  /** For text that arrives in pieces. */
  masker(): Masker {
    const [known, urls] = [new KnownValues(this.#known()), new UrlPasswords(MASK)]
    return { push: (piece) => urls.push(known.push(piece)), rest: () => urls.rest(known.rest()) }
  }

  /** Takes in one more environment. Maskers that are in use learn of it too. */
  add(env: Environment): void {
    this.#learn(secretsIn(env))
  }

  /** They are judged as variables are, as are a list's items and an object's keys. A number is a count, as in `max_tokens`. */
  addArguments(args: JsonObject | Json[]): void {
    for (const [name, value] of Object.entries(args)) {
      for (const item of [value].flat()) {
        if (typeof item === 'string') this.add({ [name]: item })
        else if (typeof item === 'object' && item !== null) this.addArguments(item)
      }
    }
  }

  addEnvFile(env: Environment): void {
    this.#learn(secretsInEnvFile(env))
  }

  /** The longer ones, in each spelling, for a search of files. */
  ofAtLeast(length: number): string[] {
    return this.#known().filter((secret) => secret.length >= length)
  }

  #learn(values: string[]): void {
    for (const spelling of values.flatMap(spellingsOf))
      if (!this.#known().includes(spelling)) this.#known().push(spelling)
  }

  #known(): string[] {
    // Listing `process.env` is slow, and most steps never have anything to mask.
    return (this.#spellings ??= [...new Set(this.#envs.flatMap(secretsIn).flatMap(spellingsOf))])
  }
}

/** Without this process's own secrets. Git and agents may quote one that they came across. */
export function masked(text: string): string {
  return new Secrets(process.env).mask(text)
}

/** Programs trim a value, quote it and put it in URLs, and a log changes its line endings. */
function spellingsOf(value: string): string[] {
  if (value.length < MIN_LENGTH) return []
  const bare = value.trim().length < MIN_LENGTH ? value : value.trim()
  // The round trip mends a lone surrogate, on which encoding throws.
  const inUrl = encodeURIComponent(Buffer.from(bare).toString())
  return [bare, bare.replaceAll(/\r\n?/g, '\n'), JSON.stringify(bare).slice(1, -1), inUrl]
}

/** Gives the same result wherever the text is cut, and holds back only an ending that could begin a secret. */
export interface Masker {
  push(piece: string): string
  /** What is held back, as it reads if nothing more comes. */
  rest(): string
}

class KnownValues implements Masker {
  readonly #secrets: string[]
  #held = ''
  /** How much of the held text lies under a mask that was already given out. Secrets can overlap. */
  #covered = 0

  constructor(secrets: string[]) {
    this.#secrets = secrets
  }

  push(piece: string): string {
    const text = this.#held + piece
    const end = Math.min(text.length, ...this.#secrets.map((secret) => unfinishedAt(text, secret)))
    const { masked, cursor } = this.#maskUpTo(text, end)
    this.#held = text.slice(end)
    this.#covered = Math.max(0, cursor - end)
    return masked
  }

  rest(): string {
    return this.#maskUpTo(this.#held, this.#held.length).masked
  }

  #maskUpTo(text: string, end: number): { masked: string; cursor: number } {
    const spans = this.#secrets.flatMap((secret) => spansOf(text, secret, end)).sort((a, b) => a.from - b.from)
    let masked = ''
    let cursor = this.#covered
    for (const { from, to } of spans) {
      if (from >= cursor) masked += text.slice(cursor, from) + MASK
      cursor = Math.max(cursor, to)
    }
    return { masked: masked + text.slice(cursor, end), cursor }
  }
}

function spansOf(text: string, secret: string, startsBefore: number): { from: number; to: number }[] {
  const spans = []
  for (let from = text.indexOf(secret); from >= 0 && from < startsBefore; from = text.indexOf(secret, from + 1)) {
    spans.push({ from, to: from + secret.length })
  }
  return spans
}

/** Where the longest ending of `text` starts that is the beginning of `secret`, but not all of it. */
function unfinishedAt(text: string, secret: string): number {
  const first = secret.charAt(0)
  let at = text.indexOf(first, text.length - secret.length + 1)
  while (at >= 0 && !secret.startsWith(text.slice(at))) at = text.indexOf(first, at + 1)
  return at < 0 ? text.length : at
}
