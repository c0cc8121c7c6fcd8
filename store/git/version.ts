import { type Env, plumbingEnv } from './environment.ts'
import { Git } from './git.ts'

export interface GitVersion {
  text: string
  /** 2.38 brought `merge-tree --write-tree`, which merges without a working tree. */
  supported: boolean
}

const byPath = new Map<string | undefined, GitVersion>()

/** Undefined if there is no git. Only a good answer is remembered, so installing git needs no restart. */
export async function gitVersion(env: Env): Promise<GitVersion | undefined> {
  const known = byPath.get(env.PATH)
  if (known) return known
  const output = await new Git('/', plumbingEnv(env), []).text(['version']).catch(() => '')
  const match = /(\d+)\.(\d+)\S*/.exec(output)
  if (!match) return undefined
  const version = { text: match[0], supported: Number(match[1]) * 1000 + Number(match[2]) >= 2038 }
  if (version.supported) byPath.set(env.PATH, version)
  return version
}
