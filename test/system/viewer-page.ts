import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import axe from "axe-core";
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { startViewer } from "../../server/cli/view-server.js";
import { launchBrowser } from "./browser.js";
import { buildPages } from "./pages.js";

export let dir: string;
export let viewer: Awaited<ReturnType<typeof startViewer>>;
let browser: Browser;
export let page: Page;
const faults: string[] = [];

/** Serves the viewer, for one test file, over a folder that `fill` puts tapes in. */
export function useViewer(fill: (dir: string) => Promise<unknown>) {
  beforeAll(async () => {
    dir = await mkdtemp(join(tmpdir(), "doover-viewer-"));
    await fill(dir);
    viewer = await startViewer({ path: dir, port: 0, webDir: await buildPages(dir) });
    browser = await launchBrowser();
  });
  afterEach(async () => {
    await page?.context().close();
    expect(faults.splice(0)).toEqual([]);
  });
  afterAll(async () => {
    await browser?.close();
    await viewer?.close();
    await rm(dir, { recursive: true });
  });
}

export const until = <Value>(read: () => Value) => expect.poll(read, { timeout: 20_000 });
export const button = (name: string | RegExp) => page.getByRole("button", { name, exact: true });
export const slider = () => page.getByRole("slider", { name: "Position" });
export const tab = (name: string) => page.getByRole("tab", { name }).click();
export const item = (name: RegExp) => page.getByRole("treeitem", { name });
export const text = async (selector: string) =>
  (await page.locator(selector).innerText()).replace(/\s+/g, " ").trim();
export const panel = () => text("[role=tabpanel]:not([hidden])");
export const tick = async () => Number((await text(".tick")).replace("tick ", ""));
export const keys = async (...names: string[]) => {
  for (const name of names) await page.keyboard.press(name);
};

export async function visit(hash: string, viewport = { width: 1280, height: 800 }) {
  page = await browser.newPage({ viewport });
  page.setDefaultTimeout(20_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => line.type() === "error" && faults.push(line.text()));
  await page.goto(`${viewer.url}#${hash}`);
  await page.locator(".slider[aria-valuetext], .notice").first().waitFor();
}

/** The middle of the canvas's pixels of one colour, or null if it has none. */
export const spot = (rgb: number[]) =>
  page.locator("canvas").evaluate(async (canvas: HTMLCanvasElement, rgb) => {
    await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    const { data, width } = canvas
      .getContext("2d")!
      .getImageData(0, 0, canvas.width, canvas.height);
    let [x, y, count] = [0, 0, 0];
    for (let i = 0; i < data.length / 4; i++) {
      if (data[i * 4 + 3] < 255 || rgb.some((n, c) => data[i * 4 + c] !== n)) continue;
      [x, y, count] = [x + (i % width), y + Math.floor(i / width), count + 1];
    }
    return count ? { x: x / count, y: y / count, count } : null;
  }, rgb);

export async function expectAccessible() {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>("axe.run()");
  expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
}

export async function drop(name: string, bytes: Uint8Array) {
  const dataTransfer = await page.evaluateHandle(
    ([name, bytes]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(bytes)], name));
      return transfer;
    },
    [name, [...bytes]] as const,
  );
  await page.dispatchEvent(".viewer", "dragover", { dataTransfer });
  expect(await page.locator(".dropzone").isVisible()).toBe(true);
  await page.dispatchEvent(".viewer", "drop", { dataTransfer });
}
