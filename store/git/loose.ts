import { createHash, randomUUID } from 'node:crypto'
import { dirname, join } from 'node:path'
import { deflateSync } from 'node:zlib'
import { flush, hasCode } from './disk.ts'
import { mkdir, rename, writeFile } from './in-place.ts'

// Every checkpoint is a commit and a ref. Each is one small file, and starting git for it takes longer than writing it.

const SHA256_LENGTH = 64

export function objectFormatOf(id: string): 'sha1' | 'sha256' {
  return id.length === SHA256_LENGTH ? 'sha256' : 'sha1'
}

/** As git does it: synced under a name that its clean-up knows, and then renamed. */
async function put(path: string, draft: string, content: Buffer | string, mode: number): Promise<void> {
  const write = async (): Promise<void> => {
    await mkdir(dirname(path), { recursive: true })
    await writeFile(draft, content, { mode })
  }
  await write().catch((error: unknown) => {
    // `git gc` removes a folder that it finds empty.
    if (hasCode(error, 'ENOENT')) return write()
    throw error
  })
  await flush(draft)
  await rename(draft, path)
}

/** Gives the commit's id. */
export async function writeCommit(gitDir: string, tree: string, text: string): Promise<string> {
  const object = Buffer.from(`commit ${Buffer.byteLength(text)}\0${text}`)
  const id = createHash(objectFormatOf(tree)).update(object).digest('hex')
  const folder = join(gitDir, 'objects', id.slice(0, 2))
  await put(join(folder, id.slice(2)), join(folder, `tmp_obj_${randomUUID()}`), deflateSync(object), 0o444)
  return id
}

export function writeRef(gitDir: string, name: string, id: string): Promise<void> {
  const path = join(gitDir, name)
  return put(path, `${path}.${randomUUID()}.lock`, `${id}\n`, 0o666)
}
