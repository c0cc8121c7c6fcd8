import { PlanchartError } from '../../machines/errors.ts'
import { BUILTIN_PROFILES, type Profile } from '../../machines/profiles.ts'
import { notKnown } from '../input/names.ts'

export function findProfile(name: string): Profile | undefined {
  return BUILTIN_PROFILES.find((profile) => profile.name === name)
}

export function getProfile(name: string): Profile {
  const profile = findProfile(name)
  if (profile) return profile
  const names = BUILTIN_PROFILES.map((each) => each.name)
  throw new PlanchartError('INVALID_INPUT', `"${name}" ${notKnown('automation profile', name, names)}`)
}
