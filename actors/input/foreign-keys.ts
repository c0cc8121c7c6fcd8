import { fold, notKnown } from './names.ts'

const GATE = 'It takes auto, ask, or the least confidence at which a plan goes on unasked'

/** What to use in place of CleverAgents' keys. Each kind of file is known by a key that only it has. */
const INSTEAD: Record<string, Record<string, string>> = {
  strategy_actor: {
    estimation_actor: 'Limit what a plan may spend with "budget"',
    apply_actor: 'Apply is a git merge, and needs no actor. Check its result with "validations"',
    inputs_schema: 'Declare the inputs in "arguments"',
    safety_profile: 'Use "confine", "invariants" and "budget"',
  },
  argv: {
    actors: 'A file holds one actor. Give each a file of its own, and name it as the "actor" of a step',
    context_view: 'Choose what the actor may do with "tools", and tell it what to read in "system_prompt"',
    context: 'The actor reads the sandbox itself. Tell it what to read in "system_prompt", and set "context_window"',
    memory: 'A step is told of the earlier ones. Put what the actor should always know in "system_prompt"',
    options: 'Use "temperature", "max_output_tokens" and "provider_options"',
  },
  execute: {
    create_tool: `Use "execute". ${GATE}`,
    select_tool: `Use "apply". ${GATE}`,
    safety: 'Use "confine", "invariants" and "budget" in the action',
    ...Object.fromEntries(
      [
        'decompose_task',
        'edit_code',
        'execute_command',
        'create_file',
        'delete_content',
        'access_network',
        'install_dependency',
        'modify_config',
        'approve_plan',
      ].map((threshold) => [threshold, 'A profile has three thresholds: "execute", "step" and "apply"']),
    ),
  },
}

/** What to say of a key that is not among the `known` ones. */
export function notAKey(key: string, known: string[]): string {
  const [, table = {}] = Object.entries(INSTEAD).find(([mark]) => known.map(fold).includes(fold(mark))) ?? []
  const [, instead] = Object.entries(table).find(([foreign]) => fold(foreign) === fold(key)) ?? []
  return instead ? `is a key of CleverAgents that has no meaning here. ${instead}` : notKnown('key', key, known)
}
