import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect } from "vitest";

export const until = <Value>(read: () => Value) => expect.poll(read, { timeout: 60_000 });
export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const barText = async (page: Page) =>
  (await page.locator("doover-bar .stack").innerText()).replace(/\s+/g, " ");

/** DOOVER_SHOTS names a folder for pictures, such as the README's. */
export async function shoot(page: Page, name: string) {
  const folder = process.env.DOOVER_SHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${name}.png`) });
}
