const SHOWN = 20

/** Paths for a message, which stays short however many there are. */
export function listPaths(paths: string[]): string {
  const shown = paths.slice(0, SHOWN).map((path) => (/^[^\s\p{Cc},]+$/u.test(path) ? path : JSON.stringify(path)))
  return paths.length > SHOWN ? `${shown.join(', ')} and ${paths.length - SHOWN} more` : shown.join(', ')
}
