import { execFileSync } from 'node:child_process'
import { type Browser, chromium, type Page } from 'playwright-core'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import type { Runtime } from '../../index.ts'
import { serveVisualizer } from '../../scripts/visualizer/index.ts'

let browser: Browser

beforeAll(async () => {
  const executablePath = process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium']).toString().trim()
  browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] })
})
afterAll(() => browser.close())

/** The page, as a person uses it. A test fails if the page throws, breaks its own policy or reaches for a network. */
export class Tab {
  readonly page: Page

  private constructor(page: Page) {
    this.page = page
  }

  static async open(url: string) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } })
    const faults: string[] = []
    page.on('pageerror', ({ message }) => faults.push(message))
    page.on('console', (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()))
    page.on('request', (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()))
    onTestFinished(async () => {
      await page.close()
      expect(faults).toEqual([])
    })
    await page.goto(url)
    return new Tab(page)
  }

  static async on(runtime: Runtime, planId?: string) {
    const visualizer = await serveVisualizer(runtime)
    onTestFinished(() => visualizer.close())
    return Tab.open(planId ? `${visualizer.url}#/plans/${planId}` : visualizer.url)
  }

  /** Waits until this state is lit. */
  shows(state: string) {
    return this.page.locator(`[data-state="${state}"][aria-current]`).waitFor()
  }

  says(selector: string, text: string) {
    return this.page.locator(selector, { hasText: text }).first().waitFor()
  }

  /** Presses a button of the dialog if one is open, and otherwise of the page. */
  async press(name: string) {
    const dialog = this.page.getByRole('dialog')
    await ((await dialog.count()) > 0 ? dialog : this.page).getByRole('button', { name, exact: true }).click()
  }

  texts(selector: string) {
    return this.page.locator(selector).allTextContents()
  }

  enabled() {
    return this.texts('.controls > div > button:enabled')
  }
}
