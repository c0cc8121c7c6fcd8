import * as fs from 'node:fs'
import type * as promises from 'node:fs/promises'

// `node:fs/promises`, for names and small files. A run makes hundreds of such calls, and a trip to Node's thread pool
// takes ten times as long as one of them. Whatever syncs, or may be large, still takes that trip.

type Promises = typeof promises

function inPlace<Name extends keyof Promises>(name: Name): Promises[Name] {
  const call = fs[`${name}Sync` as keyof typeof fs] as (...args: unknown[]) => unknown
  return (async (...args: unknown[]) => call(...args)) as Promises[Name]
}

export const appendFile = inPlace('appendFile')
export const chmod = inPlace('chmod')
export const copyFile = inPlace('copyFile')
export const cp = inPlace('cp')
export const link = inPlace('link')
export const mkdir = inPlace('mkdir')
export const mkdtemp = inPlace('mkdtemp')
export const readdir = inPlace('readdir')
export const readFile = inPlace('readFile')
export const rename = inPlace('rename')
export const rm = inPlace('rm')
export const rmdir = inPlace('rmdir')
export const stat = inPlace('stat')
export const utimes = inPlace('utimes')
export const writeFile = inPlace('writeFile')
