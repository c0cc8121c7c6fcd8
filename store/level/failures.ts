import { PlanchartError } from '../../machines/model/errors.ts'

export function damaged(subject: string, fault: string): PlanchartError {
  return new PlanchartError(
    'STORE_DAMAGED',
    `${subject} is damaged: ${fault}. Run \`planchart doctor\` to see what is left.`,
  )
}

/** Gives an error from LevelDB or the file system its code and its advice. */
export function explain(error: unknown, dataDir: string): PlanchartError {
  if (error instanceof PlanchartError) return error
  const { message } = rootCause(error)
  if (isDamage(error)) {
    const advice = 'Run `planchart doctor` to see what is left, or restore the folder from a backup.'
    return new PlanchartError('STORE_DAMAGED', `The store in ${dataDir} is damaged (${message}). ${advice}`, {
      cause: error,
    })
  }
  const advice = 'Check that the folder is writable and that its disk has room, then try again.'
  return new PlanchartError('IO_ERROR', `Could not use the store in ${dataDir} (${message}). ${advice}`, {
    cause: error,
  })
}

export function isDamage(error: unknown): boolean {
  const { code, message } = rootCause(error)
  // LevelDB calls it a bad argument when a table's last bytes are wrong, or when its list of files has gone.
  return code === 'STORE_DAMAGED' || /^(Corruption|Invalid argument|NotFound)|\.ldb: Invalid argument/.test(message)
}

export function rootCause(error: unknown): NodeJS.ErrnoException {
  const { cause } = error as Error
  return cause instanceof Error ? rootCause(cause) : (error as Error)
}
