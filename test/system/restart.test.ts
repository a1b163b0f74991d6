import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { launchBrowser } from "./browser.js";
import { barText, button, shoot, until } from "./demo-page.js";
import { freePorts } from "./services.js";

const picture = (page: Page) =>
  page.locator("#arena").evaluate(async (canvas: HTMLCanvasElement) => {
    await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    const hash = await crypto.subtle.digest("SHA-1", new TextEncoder().encode(canvas.toDataURL()));
    return new Uint8Array(hash).join();
  });

test("the demo's match survives restarts of its server, running or paused", async () => {
  const [port] = await freePorts(1);
  const dir = await mkdtemp(join(tmpdir(), "doover-restart-"));
  const browser = await launchBrowser();
  let server: ChildProcess;
  onTestFinished(async () => {
    server.kill("SIGKILL");
    await browser.close();
    await rm(dir, { recursive: true, maxRetries: 5 });
  });
  // What `npm start` runs.
  const start = async () => {
    const args = ["dist/server/cli/main.js", "demo", "--port", String(port), "--tapes", dir];
    server = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
    expect(String(await once(server.stdout!, "data"))).toContain("The demo is at");
  };
  const stop = async (signal: NodeJS.Signals) => {
    server.kill(signal);
    expect(await once(server, "exit")).toEqual([0, null]);
  };

  await start();
  const faults: string[] = [];
  const pages: Page[] = [];
  for (const name of ["Ann", "Bo"]) {
    const page = await browser.newPage({ viewport: { width: 1000, height: 700 } });
    page.on("pageerror", (error) => faults.push(error.message));
    await page.goto(`http://127.0.0.1:${port}/?name=${name}`);
    await page.locator("doover-bar .badge").waitFor();
    pages.push(page);
  }
  const [ann, bo] = pages;
  const seconds = async () => Number(/0:(\d+)/.exec(await barText(ann))?.[1]);
  await until(seconds).toBeGreaterThan(4);

  await stop("SIGINT");
  for (const page of pages)
    await until(() => barText(page)).toContain("Waiting for it to come back");
  await shoot(ann, "restart-waiting");
  const stoppedAt = await seconds();
  await start();
  await until(() => barText(bo)).toContain("Resuming in");
  await shoot(bo, "restart-countdown");
  await until(() => barText(ann)).toMatch(/^Rec/i);
  expect(await seconds()).toBeGreaterThanOrEqual(stoppedAt);

  await button(ann, "Pause").click();
  await until(() => barText(bo)).toContain("by Ann");
  await button(ann, "Back 5 seconds").click();
  await button(ann, "Cancel").click();
  await button(ann, "Resume").waitFor();
  const [shown, bar] = [await picture(ann), await barText(ann)];
  await stop("SIGTERM");
  await until(() => barText(ann)).toContain("Waiting for it to come back");
  await start();
  await until(() => barText(ann)).toBe(bar.replace(/Take \d+/, "Take 3"));
  await shoot(ann, "restart-paused");
  expect(await picture(ann)).toBe(shown);

  await bo.getByRole("textbox", { name: "Chat" }).fill("still here");
  await bo.keyboard.press("Enter");
  await ann.getByText("still here").waitFor();
  await button(ann, "Resume").click();
  await until(() => picture(ann)).not.toBe(shown);
  expect([faults, await ann.getByText("Disconnected").count()]).toEqual([[], 0]);
});
