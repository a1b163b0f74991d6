import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { matchMaker } from "@colyseus/core";
import axe from "axe-core";
import { FileTapeStore, tapeRoutes } from "doover";
import { openTape } from "doover/tape";
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import type { Arena } from "../../server/demo/arena.js";
import { startDemo, type Demo } from "../../server/demo/index.js";
import { serveStatic } from "../../server/http/static.js";
import { launchBrowser } from "./browser.js";
import { barText, button, shoot, until } from "./demo-page.js";
import { buildPages } from "./pages.js";

let dir: string;
let webDir: string;
let demo: Demo | undefined;
let browser: Browser;
const faults: string[] = [];

beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), "doover-watching-"));
  webDir = await buildPages(dir);
  demo = await startDemo({ port: 0, tapesDir: join(dir, "tapes"), webDir });
  browser = await launchBrowser();
});
afterEach(async () => {
  for (const context of browser.contexts()) await context.close();
  for (const { roomId } of demo ? await matchMaker.query() : [])
    await matchMaker.getLocalRoomById(roomId)?.disconnect();
  expect(faults.splice(0)).toEqual([]);
});
afterAll(async () => {
  await browser?.close();
  await demo?.close();
  await rm(dir, { recursive: true });
});

async function open(url: string) {
  const page = await browser.newPage({ viewport: { width: 1100, height: 720 } });
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => {
    if (["error", "warning"].includes(line.type())) faults.push(line.text());
  });
  await page.goto(url);
  await page.locator("doover-bar .badge").waitFor();
  return page;
}

async function play() {
  const page = await open(`${demo!.url}?name=Comet`);
  const [{ roomId }] = await matchMaker.query({ name: "arena" });
  const room = matchMaker.getLocalRoomById(roomId) as Arena;
  return { page, room, doover: room.plugins.doover };
}

const statusOf = (page: Page): Promise<any> =>
  page.locator("doover-bar").evaluate((bar: any) => bar.remote.status);
const hrefOf = (page: Page, name: string) =>
  page.getByRole("link", { name }).evaluate((anchor: HTMLAnchorElement) => anchor.href);
const picture = (page: Page) =>
  page.locator("#arena").evaluate(async (canvas: HTMLCanvasElement) => {
    await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    const hash = await crypto.subtle.digest("SHA-1", new TextEncoder().encode(canvas.toDataURL()));
    return new Uint8Array(hash).join();
  });

async function chat(page: Page, text: string) {
  await page.getByRole("textbox", { name: "Chat" }).fill(text);
  await page.keyboard.press("Enter");
}

test("a spectator follows a live match through a pause and a do-over, and looks back alone", async () => {
  const { page: host, doover } = await play();
  const spectator = await open(await hrefOf(host, "Spectator's link"));
  await until(() => barText(spectator)).toMatch(/^Live 3 s delay/i);
  await until(() => doover.status().timeMs).toBeGreaterThan(7000);
  await chat(host, "hello, gallery");
  await spectator.getByText("hello, gallery").waitFor();
  await shoot(spectator, "spectator-live");

  await button(host, "Pause").click();
  await until(() => barText(spectator)).toContain("The match is paused");
  expect((await statusOf(spectator)).tick).toBe(doover.status().headTick);
  await button(host, "Back 5 seconds").click();
  await button(host, "Commit").click();
  await until(() => doover.status().take).toBe(2);
  const { tick } = doover.status();
  await until(() => barText(spectator)).toMatch(/Do-over from 0:\d\d.*Take 2/);
  expect((await statusOf(spectator)).tick).toBe(tick);
  await shoot(spectator, "spectator-do-over");
  await button(host, "Resume").click();
  await until(async () => (await statusOf(spectator)).tick).toBeGreaterThan(tick + 15);

  await button(spectator, "To start").click();
  await until(() => statusOf(spectator)).toMatchObject({ tick: 0, live: { following: false } });
  await shoot(spectator, "spectator-behind");
  await spectator.evaluate(axe.source);
  expect(await spectator.evaluate("axe.run().then(({ violations }) => violations)")).toEqual([]);
  expect(doover.status().state).toBe("recording");
  await button(spectator, "Go live").click();
  await until(() => barText(spectator)).toMatch(/^Live/i);
  expect((await statusOf(spectator)).tick).toBeGreaterThan(tick + 15);
});

test("a match's replay plays in the game's own page with the game server stopped, and a link opens at a moment", async () => {
  const { page: host, room, doover } = await play();
  await until(() => doover.status().timeMs).toBeGreaterThan(4000);
  await chat(host, "good game");
  await until(() => doover.status().timeMs).toBeGreaterThan(6000);
  const { tick } = await doover.pause();
  await button(host, "Resume").waitFor();
  const live = await picture(host);
  await doover.resume();
  await until(() => doover.status().tick).toBeGreaterThan(tick + 15);
  room.match.end();
  await until(() => doover.status().state).toBe("ended");
  const { tapeId, headTick } = doover.status();
  const link = new URL(await hrefOf(host, "Watch the replay"));
  await shoot(host, "replay-offer");
  await doover.save();
  const served = await openTape(`${demo!.url}tapes/${tapeId}.tape`);
  expect(served.info).toMatchObject({ public: true, headTick });
  expect((await fetch(`${demo!.url}tapes/`)).status).toBe(403);
  await host.close();
  await demo!.close();
  demo = undefined;

  // From here on there are only files.
  const tapes = tapeRoutes({ store: new FileTapeStore(join(dir, "tapes")), authorize: () => true });
  const pages = serveStatic(webDir, "demo/index.html");
  const files = createServer((request, response) =>
    (request.url!.startsWith("/tapes/") ? tapes : pages)(request, response),
  );
  await new Promise<void>((resolve) => files.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void files.close().closeAllConnections());
  link.port = String((files.address() as AddressInfo).port);

  const page = await open(link.href);
  await page.getByText("good game").waitFor();
  await until(() => statusOf(page)).toMatchObject({ tick: headTick, playing: false });
  await page.locator("doover-bar").evaluate((bar: any, to) => bar.remote.run(`seek ${to}`), tick);
  expect(await picture(page)).toBe(live);
  await shoot(page, "replay");

  const moment = await open(await hrefOf(page, "Link to this moment"));
  await until(() => statusOf(moment)).toMatchObject({ tick, playing: false });
  expect(await picture(moment)).toBe(live);
  await button(moment, "Back 5 seconds").click();
  await until(() => picture(moment)).not.toBe(live);
  expect(await moment.getByText("good game").count()).toBe(0);
});
