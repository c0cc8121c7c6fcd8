export type Env = Record<string, string | undefined>

const LOCATING = new Set([
  'GIT_ALTERNATE_OBJECT_DIRECTORIES',
  'GIT_COMMON_DIR',
  'GIT_CONFIG',
  'GIT_DIR',
  'GIT_GRAFT_FILE',
  'GIT_IMPLICIT_WORK_TREE',
  'GIT_INDEX_FILE',
  'GIT_INTERNAL_SUPER_PREFIX',
  'GIT_NAMESPACE',
  'GIT_OBJECT_DIRECTORY',
  'GIT_PREFIX',
  'GIT_QUARANTINE_PATH',
  'GIT_REPLACE_REF_BASE',
  'GIT_SHALLOW_FILE',
  'GIT_WORK_TREE',
])

/** Inside a git hook, these variables would aim every git command at the hook's repository. */
export function withoutGitVariables(env: Env): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !LOCATING.has(name)))
}

/** The environment of our own git commands, whose arguments and output must mean the same for every user. */
export function plumbingEnv(env: Env): Env {
  return {
    ...withoutGitVariables(env),
    LANGUAGE: 'C',
    GIT_DEFAULT_REF_FORMAT: 'files',
    GIT_NO_REPLACE_OBJECTS: '1',
    GIT_OPTIONAL_LOCKS: '0',
    GIT_TEMPLATE_DIR: '',
    GIT_TERMINAL_PROMPT: '0',
    GIT_DIFF_OPTS: undefined,
    GIT_GLOB_PATHSPECS: undefined,
    GIT_ICASE_PATHSPECS: undefined,
    GIT_LITERAL_PATHSPECS: undefined,
    GIT_NOGLOB_PATHSPECS: undefined,
  }
}
