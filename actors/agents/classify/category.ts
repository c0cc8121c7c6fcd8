import type { ErrorCategory } from '../../../machines/model/errors.ts'
import type { Clues } from './clues.ts'

/** EX_TEMPFAIL, by which a program says that it is worth running again. */
const TEMPORARY_FAILURE = 75

const QUOTA = oneOf('insufficient_quota billing_error billing_hard_limit_reached')
const NO_CREDIT = /credit balance is too low/i

const AUTHENTICATION = oneOf('AI_LoadAPIKeyError authentication_error permission_error invalid_api_key')
// The vendors' clients throw a plain error when they are given no key.
const NO_KEY =
  /Could not resolve authentication method|^Missing credentials\.|_API_KEY environment variable is missing/m

const RESOURCE = oneOf('ENOSPC EDQUOT EROFS EFBIG EMFILE ENFILE ENOMEM EIO EBUSY ERR_FS_FILE_TOO_LARGE')

const NETWORK = oneOf(
  'ECONNRESET ECONNREFUSED ECONNABORTED ETIMEDOUT ENOTFOUND EAI_AGAIN ENETDOWN ENETUNREACH EHOSTUNREACH',
  'UND_ERR_SOCKET UND_ERR_CONNECT_TIMEOUT UND_ERR_HEADERS_TIMEOUT UND_ERR_BODY_TIMEOUT',
  'TimeoutError APIConnectionError APIConnectionTimeoutError',
)
const NO_RESPONSE = /^(fetch failed|Cannot connect to API\b.*)$/m

// An error in the middle of a stream has no status, only one of these.
const BUSY = oneOf('overloaded_error rate_limit_error api_error timeout_error rate_limit_exceeded server_error')

const REFUSED = oneOf(
  'invalid_request_error not_found_error request_too_large context_length_exceeded model_not_found',
  'LengthFinishReasonError ContentFilterFinishReasonError',
  'AI_APICallError AI_NoSuchModelError AI_NoSuchProviderError AI_UnsupportedFunctionalityError',
  'AI_JSONParseError AI_TypeValidationError AI_InvalidResponseDataError AI_EmptyResponseBodyError',
  'AI_NoObjectGeneratedError AI_NoOutputGeneratedError AI_NoContentGeneratedError',
  'AI_NoSuchToolError AI_InvalidToolInputError',
)
const TOO_LONG = /prompt is too long|maximum context length/i
const OVERFLOW = oneOf('context_length_exceeded request_too_large exceed_context_size_error')
const EXCEEDS =
  /exceeds? (the )?(available )?context (window|limit|size|length)|input is too long|input token count.* exceeds/i
// The vendors' clients pass on a bare SyntaxError, and only its stack says that it came from a response.
const UNREADABLE_BODY = /^ +at parseJSONFromBytes /m

/** The first test that fits wins. A spent quota comes first, because it looks like a rate limit. */
export function categoryOf({ tags, status = 0, exitCodes, messages, stacks, has }: Clues): ErrorCategory {
  const is = (known: Set<string>): boolean => tags.some((tag) => known.has(tag))

  if (is(QUOTA) || status === 402 || NO_CREDIT.test(messages)) return 'provider'
  if (is(AUTHENTICATION) || status === 401 || status === 403 || NO_KEY.test(messages)) return 'authentication'
  if (is(RESOURCE)) return 'resource'
  if (status === 408 || status === 429 || status >= 500) return 'transient'
  // Any other status is the server's last word, but only a model's server is a provider.
  if (status > 0) return is(REFUSED) || TOO_LONG.test(messages) || has('requestID') ? 'provider' : 'execution'
  if (is(NETWORK) || is(BUSY) || NO_RESPONSE.test(messages) || exitCodes.includes(TEMPORARY_FAILURE)) return 'transient'
  // The caller's own mistake, though it wraps the same error as a reply that fits no schema.
  if (tags.includes('AI_InvalidPromptError')) return 'execution'
  return is(REFUSED) || UNREADABLE_BODY.test(stacks) ? 'provider' : 'execution'
}

/** Whether a model refused a request for its size. Most servers say so only in words. */
export function isOverflow({ tags, status, messages }: Clues): boolean {
  return status === 413 || tags.some((tag) => OVERFLOW.has(tag)) || TOO_LONG.test(messages) || EXCEEDS.test(messages)
}

/** How long the server asked us to wait. */
export function retryAfterMsOf({ header }: Clues): number | undefined {
  const after = header('retry-after') ?? ''
  // `Date.parse` makes a date of nearly any number, so a date must hold a word.
  const untilDateMs = /[a-z]{3}/i.test(after) ? Math.max(0, Date.parse(after) - Date.now()) : NaN
  const waitMs = [toNumber(header('retry-after-ms') ?? ''), toNumber(after) * 1000, untilDateMs].find(Number.isFinite)
  return waitMs === undefined ? undefined : Math.ceil(waitMs)
}

function toNumber(text: string): number {
  return /^\d+(\.\d+)?$/.test(text.trim()) ? Number(text) : NaN
}

function oneOf(...rows: string[]): Set<string> {
  return new Set(rows.flatMap((row) => row.split(' ')))
}
