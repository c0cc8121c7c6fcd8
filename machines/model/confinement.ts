/** What confined commands may do beyond their sandbox, and what they may not read. A path is absolute, or starts with `~`. */
export interface Confinement {
  /** The hosts that they may reach, such as `example.com`, `*.example.com` or `127.0.0.1:8080`. */
  network: string[]
  /** The files and folders that they may write. */
  write: string[]
  /** The files and folders that they may not read, besides the usual credentials. */
  hide: string[]
}
