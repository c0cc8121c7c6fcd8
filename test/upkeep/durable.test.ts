import { test } from 'vitest'
import { World } from '../support/world.ts'
import { travelsWhole } from './durable-plan.ts'

test('calls, waits, signals and undos survive export, import and gc', () => travelsWhole(new World(), [{}, {}]))
