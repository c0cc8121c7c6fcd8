import { type Browser, chromium, type Page } from 'playwright-core'
import { expect, inject, onTestFinished } from 'vitest'
import type { Runtime } from '../../index.ts'
import { serveVisualizer } from '../../scripts/visualizer/index.ts'

export const SCREENS = {
  desktop: { width: 1440, height: 900 },
  laptop: { width: 1366, height: 650 },
  phone: { width: 390, height: 800 },
}
type Screen = keyof typeof SCREENS

let browser: Promise<Browser> | undefined

/** The page, as a person uses it. A test fails if the page throws, breaks its own policy or reaches for a network. */
export class Tab {
  readonly page: Page

  private constructor(page: Page) {
    this.page = page
  }

  static async open(url: string, screen: Screen = 'laptop') {
    browser ??= chromium.connect(inject('browser'))
    const page = await (await browser).newPage({ viewport: SCREENS[screen], reducedMotion: 'reduce' })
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

  /** Opens a plan by its id, or else a path such as `/simulator`. */
  static async on(runtime: Runtime, place = '/', screen?: Screen) {
    const visualizer = await serveVisualizer(runtime)
    onTestFinished(() => visualizer.close())
    return Tab.open(`${visualizer.url}#${place.startsWith('/') ? place : `/plans/${place}`}`, screen)
  }

  /** Waits until this state is lit, in the chart or in its strip. */
  shows(state: string) {
    return this.page.locator(`[data-state="${state}"][aria-current]`).waitFor()
  }

  says(selector: string, text: string | RegExp) {
    return expect.poll(async () => (await this.texts(selector)).join('\n')).toMatch(text)
  }

  /** Waits until the texts of all that match are these. */
  lists(selector: string, texts: string[]) {
    return expect.poll(() => this.texts(selector)).toEqual(texts)
  }

  /** A button of the dialog if one is open, and otherwise of the page. */
  button(name: string) {
    const scope = this.page.locator('dialog, body:not(:has(dialog))')
    return scope.getByRole('button', { name, exact: true })
  }

  press(name: string) {
    return this.button(name).click()
  }

  /** Presses a dialog's button, and waits for the move to be taken. */
  async confirm(name: string) {
    await this.page.getByRole('dialog').getByRole('button', { name, exact: true }).click()
    await this.page.getByRole('dialog').waitFor({ state: 'detached' })
  }

  openPanel(name: string) {
    return this.page.getByRole('tab', { name }).click()
  }

  chooseMoment(title: string) {
    return this.page
      .locator('.moment', { has: this.page.getByText(title, { exact: true }) })
      .last()
      .click()
  }

  async texts(selector: string) {
    return (await this.page.locator(selector).allTextContents()).map((text) => text.trim())
  }

  offers(controls: string[]) {
    return this.lists('.controls > button:enabled', controls)
  }
}
