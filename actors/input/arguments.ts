import type { Action, Argument, Arguments, Step } from '../../machines/model/action.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import { filler } from '../../machines/model/prose.ts'
import { fitsVariable, toArgumentValue, variableName, variableText } from './argument-value.ts'
import { notKnown } from './names.ts'
import { describe, formatPath, isPlainObject, type Problem, problemOf, refusal } from './problems.ts'

const BULLET_OR_NUMBER = /^(?:[-*+–—](?:\s+|$)|[•◦▪‣·]\s*|\(?\d{1,6}[.)](?:\s+|$))/
const CHECKBOX = /^(?:\[[ xX]?\]|[☐☑☒])(?:\s+|$)/

/**
 * Checks the given arguments against the declared ones, and adds the defaults.
 *
 * @example bindArguments([{ name: 'count', type: 'integer', required: true }], { count: '3' }) // { count: 3 }
 */
export function bindArguments(declared: Argument[], given: Record<string, unknown>): Arguments {
  if (!isPlainObject(given)) {
    throw new PlanchartError('INVALID_INPUT', `The arguments must be a plain object, not ${describe(given)}`)
  }
  const values = new Map(Object.entries(given).filter(([, value]) => value !== undefined))
  const names = declared.map(({ name }) => name)
  const problems: Problem[] = [...values.keys()]
    .filter((name) => !names.includes(name))
    .map((name) => ({ path: [name], message: notKnown('argument', name, names) }))

  const bound: Arguments = {}
  for (const argument of declared) {
    const { name } = argument
    const value = values.has(name) ? values.get(name) : argument.default
    try {
      if (value !== undefined) bound[name] = toArgumentValue(argument, value)
      else if (argument.required) problems.push({ path: [name], message: 'is required' })
    } catch (error) {
      problems.push(problemOf(error, [name]))
    }
  }
  if (problems.length > 0) throw refusal(problems, ({ path, message }) => `Argument ${formatPath('', path)} ${message}`)
  return bound
}

/** The environment variables through which commands see the arguments. A schema may allow some that cannot be one. */
export function argumentVariables(args: Arguments): Record<string, string> {
  const variables = Object.entries(args).map(([name, value]) => [variableName(name), variableText(value)] as const)
  return Object.fromEntries(variables.filter(([name, text]) => fitsVariable(name, text)))
}

/** Fills `{name}` in the text that people and models read. Commands are left alone, so a value can never become code. */
export function fillProse(action: Action, args: Arguments): Action {
  const fill = filler(action, args)
  const { description, longDescription, definitionOfDone, steps, validations, invariants } = action
  return {
    ...action,
    description: fill(description),
    ...(longDescription !== undefined && { longDescription: fill(longDescription) }),
    ...(definitionOfDone !== undefined && { definitionOfDone: fill(definitionOfDone) }),
    steps: steps.map((step) => (step.prompt === undefined ? step : { ...step, prompt: fill(step.prompt) })),
    validations: validations.map((each) => (each.prompt === undefined ? each : { ...each, prompt: fill(each.prompt) })),
    invariants: invariants.map((rule) => ({ ...rule, text: fill(rule.text) })),
  }
}

/** The steps that an unfilled action spells out: its own, else one for each line of its definition of done. */
export function stepsOf(action: Action, args: Arguments): Step[] {
  if (action.steps.length > 0) return fillProse(action, args).steps

  // Lines are split before they are filled, so that a newline in an argument cannot add a step.
  const prompts = (action.definitionOfDone ?? '')
    .split(/[\r\n]+/)
    .map((line) => line.trim().replace(BULLET_OR_NUMBER, '').replace(CHECKBOX, ''))
    .map(filler(action, args))
    .filter((prompt) => prompt.trim() !== '')
  if (prompts.length > LIMITS.stepsPerPlan) {
    const message = `The definition of done has ${prompts.length} lines, over the limit of ${LIMITS.stepsPerPlan} steps`
    throw new PlanchartError('LIMIT_EXCEEDED', message)
  }
  const unique = uniqueNamer()
  return prompts.map((prompt) => ({ name: unique(prompt.trim().replaceAll(/\s+/g, ' ')), prompt }))
}

/** Gives "Test", then "Test (2)", and so on. */
function uniqueNamer(): (wanted: string) => string {
  const uses = new Map<string, number>()
  return (wanted) => {
    let count = uses.get(wanted) ?? 1
    let name = wanted
    while (uses.has(name)) name = `${wanted} (${++count})`
    uses.set(name, 1).set(wanted, count)
    return name
  }
}
