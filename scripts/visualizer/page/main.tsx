import { useStore } from '@nanostores/preact'
import { render, type VNode } from 'preact'
import { Empty } from './parts/empty.tsx'
import { Overview } from './views/overview.tsx'
import { PlanPage } from './views/plan-page.tsx'
import { Sidebar } from './views/sidebar.tsx'
import { $connection, followPlans } from './state/plans.ts'
import { $planId } from './state/route.ts'

function App(): VNode {
  const planId = useStore($planId)
  if (useStore($connection) === 'refused') {
    return (
      <Empty title="This address no longer opens the page">
        Its token is missing, or belongs to a server that has stopped. Open the whole address that{' '}
        <code>planchart ui</code> printed when it last started.
      </Empty>
    )
  }
  return (
    <div class="app">
      <button type="button" class="skip" onClick={() => document.querySelector('main')?.focus()}>
        Skip the list
      </button>
      <Sidebar />
      <main tabIndex={-1}>{planId ? <PlanPage key={planId} planId={planId} /> : <Overview />}</main>
    </div>
  )
}

void followPlans()
render(<App />, document.body)
