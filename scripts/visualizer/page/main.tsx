import { useStore } from '@nanostores/preact'
import { render, type VNode } from 'preact'
import { Empty } from './parts/empty.tsx'
import { Notice } from './parts/notice.tsx'
import { token } from './state/api.ts'
import { $dialog } from './state/moves.ts'
import { $connection, followPlans } from './state/plans.ts'
import { $theme } from './state/preferences.ts'
import { $path, $planId } from './state/route.ts'
import { Overview } from './views/overview.tsx'
import { PlanPage } from './views/plan-page.tsx'
import { Sidebar } from './views/sidebar.tsx'
import { Simulator } from './views/simulator.tsx'

function Refusal(): VNode {
  return (
    <Empty title="This address no longer opens the page">
      {token === null
        ? 'Log in, and load the page again. Or open'
        : 'Its token belongs to a server that has stopped. Open'}{' '}
      the whole address that <code>planchart ui</code> printed when it last started.
    </Empty>
  )
}

function App(): VNode {
  const [path, planId, connection, dialog] = [
    useStore($path),
    useStore($planId),
    useStore($connection),
    useStore($dialog),
  ]
  if (connection === 'refused') return <Refusal />
  return (
    <div class="app">
      <button type="button" class="skip" onClick={() => document.querySelector('main')?.focus()}>
        Skip the list
      </button>
      {connection === 'lost' && (
        <div class="banner">
          <Notice mark="errored">
            <strong>The server does not answer.</strong> What you see may be out of date, and the controls are off until
            it is back.
          </Notice>
        </div>
      )}
      <Sidebar />
      <main tabIndex={-1}>
        {planId ? <PlanPage key={planId} planId={planId} /> : path === '/simulator' ? <Simulator /> : <Overview />}
      </main>
      {dialog}
    </div>
  )
}

$theme.subscribe((theme) => void (document.documentElement.dataset.theme = theme))
void followPlans()
render(<App />, document.body)
