import { splitHost } from '../../machines/model/confinement.ts'

// On Linux a command has a loopback of its own, and its one way out is the runtime's proxy, which judges each host.

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]']
const FIRST_FREE_PORT = 1024

/** What the runtime tells the command of its proxy. */
const PROXY_PORT = '${HTTP_PROXY##*:}'
const PROXY_LOGIN = '$CLOUDSDK_PROXY_USERNAME:$CLOUDSDK_PROXY_PASSWORD'

/** A listed port of this machine is offered on the command's own loopback, so that it needs no knowledge of proxies. */
function isRelayed(entry: string): boolean {
  const { host, port } = splitHost(entry)
  return ['localhost', '127.0.0.1'].includes(host) && Number(port) >= FIRST_FREE_PORT
}

/** It gives up after ten seconds, and the command then meets the cause. */
function untilListening(port: string): string {
  return `until grep -qs ":$(printf %04X ${port}) 0*:0000 0A" /proc/net/tcp{,6} || ((SECONDS > 9)); do sleep 0.01; done`
}

/** Lines of bash, to run on the inside. The runtime starts its own relay beside the command, which could come too soon. */
export function connecting(hosts: string[]): string[] {
  if (process.platform !== 'linux') return []
  const relayed = new Map(hosts.filter(isRelayed).map((entry) => [String(splitHost(entry).port), entry]))
  const relays = [...relayed].map(([port, entry]) => {
    const onward = `PROXY:127.0.0.1:${entry},proxyport=${PROXY_PORT},proxyauth=${PROXY_LOGIN}`
    return `(socat TCP4-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr "${onward}" </dev/null &>/dev/null &)`
  })
  return [...relays, ...[PROXY_PORT, ...relayed.keys()].map(untilListening)]
}

/** For `NO_PROXY`. A loopback address that is listed, and cannot be relayed, has to go by the proxy. */
export function unproxied(hosts: string[]): string {
  const listed = hosts.filter((entry) => !isRelayed(entry)).map((entry) => splitHost(entry).host)
  return LOOPBACK.filter((host) => !listed.includes(host))
    .map((host) => host.replaceAll(/[[\]]/g, ''))
    .join(',')
}
