import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { matchMaker } from "@colyseus/core";
import { MemoryTapeStore } from "doover";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { arenaWith, type Arena } from "../../server/demo/arena.js";
import { startDemo, type Demo } from "../../server/demo/index.js";
import { launchBrowser } from "./browser.js";
import { barText, button, shoot, until } from "./demo-page.js";
import { buildPages } from "./pages.js";

let dir: string;
let demo: Demo;
let browser: Browser;
const faults: string[] = [];

beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), "doover-vote-"));
  demo = await startDemo({ port: 0, tapesDir: join(dir, "tapes"), webDir: await buildPages(dir) });
  const policies = { vote: { seconds: 200 }, pauseQuota: { seconds: 250 }, resumeWhenReady: true };
  matchMaker.defineRoomType("arena", arenaWith({ store: new MemoryTapeStore(), ...policies }));
  browser = await launchBrowser();
});
afterAll(async () => {
  await browser?.close();
  await demo?.close();
  await rm(dir, { recursive: true });
});

async function joinAs(name: string) {
  const page = await browser.newPage({ viewport: { width: 800, height: 600 } });
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => faults.push(error.message));
  await page.goto(`${demo.url}?name=${name}`);
  await page.locator("doover-bar .badge").waitFor();
  return page;
}

test("a guest proposes a do-over, the host votes for it, and play goes on when both are ready", async () => {
  const host = await joinAs("Comet");
  const guest = await joinAs("Nova");
  const [{ roomId }] = await matchMaker.query();
  const room = matchMaker.getLocalRoomById(roomId) as Arena;
  const status = () => room.plugins.doover.status();
  const bothInMs = status().headTimeMs;
  await until(() => status().headTimeMs).toBeGreaterThan(bothInMs + 6000);
  expect(await barText(guest)).toContain("Pauses left: 2");

  await button(guest, "Do-over…").click();
  await button(guest, "Propose").click();
  await until(() => barText(host)).toMatch(/Do-over from .*\? Proposed by Nova.*1 of 2 yes needed/);
  const { tick, headTick } = status();
  const proposed = room.state.toJSON();
  expect(headTick - tick).toBe(150);
  expect(await barText(guest)).toMatch(/Pause ends in \d+ s.*Pauses left: 1/);
  expect(await button(host, "Commit").count()).toBe(0);
  await shoot(host, "vote");

  await button(host, "Yes").click();
  await until(() => barText(guest)).toContain("Ready: 0 of 2");
  expect(status()).toMatchObject({ state: "paused", take: 2, headTick: tick });
  expect(room.state.toJSON()).toEqual(proposed);
  expect(await button(host, "Resume").count()).toBe(0);
  await button(guest, "Ready").click();
  await until(() => barText(guest)).toContain("Waiting for Comet");
  await shoot(guest, "ready");
  await button(host, "Ready").click();
  await until(() => status().headTick).toBeGreaterThan(tick + 5);
  expect(faults).toEqual([]);
});
