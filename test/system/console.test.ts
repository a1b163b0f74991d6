import { once } from "node:events";
import { mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "@colyseus/sdk";
import axe from "axe-core";
import { FileTapeStore } from "doover";
import { connect } from "doover/client";
import { openTape } from "doover/tape";
import type { Browser, Locator, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { startConsole } from "../../server/cli/admin-console.js";
import "../support/rooms.js";
import { launchBrowser } from "./browser.js";
import { leagueProcesses } from "./league.js";
import { buildPages } from "./pages.js";
import { startRedis } from "./services.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const dir = mkdtempSync(join(tmpdir(), "doover-console-"));
const tapesDir = join(dir, "tapes");
const processes = leagueProcesses();
/** Run after each test, the latest first. */
const cleanups: (() => unknown)[] = [];
let redis: Awaited<ReturnType<typeof startRedis>>;
/** The console asks `door`, and the matches run on `game`. */
let door: Awaited<ReturnType<typeof processes.start>>;
let game: typeof door;
let browser: Browser;
let webDir: string;

beforeAll(async () => {
  redis = await startRedis();
  webDir = await buildPages(dir);
  door = await processes.start(redis.url, tapesDir);
  game = await processes.start(redis.url, tapesDir);
  browser = await launchBrowser();
});
afterEach(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});
afterAll(async () => {
  await browser?.close();
  await processes.stop();
  await redis?.stop();
  rmSync(dir, { recursive: true });
});

const until = <T>(read: () => T) => expect.poll(read, { timeout: 30_000, interval: 50 });

async function startMatch(names: string[], { url } = game, bots = 0) {
  const sdk = new Client(url);
  const rooms = [await sdk.create("arena", { name: names[0], bots })];
  const { roomId } = rooms[0];
  for (const name of names.slice(1)) rooms.push(await sdk.joinById(roomId, { name }));
  const remotes = rooms.map((room) => {
    room.reconnection.enabled = false;
    room.onMessage("*", () => undefined);
    return connect(room);
  });
  const leave = () => Promise.all(rooms.map((room) => room.connection.isOpen && room.leave()));
  cleanups.push(leave);
  await until(() => remotes[0].status.state).toBe("recording");
  const playedMs = () => remotes[0].status.timeMs + remotes[0].statusAgeMs;
  await until(playedMs).toBeGreaterThan(2500);
  return { roomId, remotes, leave, status: () => remotes[0].status, room: rooms[0] };
}

/** A referee with a console of their own. `faults` is what the browser's console would show in red. */
async function referee(token: string, hash = "") {
  const server = await startConsole(
    { base: new URL(`${door.url}/admin`), token },
    { port: 0, webDir },
  );
  const context = await browser.newContext({
    viewport: { width: 1440, height: 860 },
    permissions: ["clipboard-read", "clipboard-write"],
  });
  cleanups.push(server.close, () => context.close());
  const page = await context.newPage();
  const faults: string[] = [];
  const traffic: Promise<unknown>[] = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (line) => line.type() === "error" && faults.push(line.text()));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("response", (response) =>
    traffic.push(
      response.request().allHeaders(),
      response.allHeaders(),
      response.text().catch(String),
    ),
  );
  await page.goto(server.url + hash);
  const text = async (selector: string) =>
    (await page.locator(selector).allInnerTexts()).join(" ").replace(/\s+/g, " ");
  return {
    page,
    faults,
    traffic,
    url: server.url,
    text,
    button: (name: string | RegExp) => page.getByRole("button", { name, exact: true }),
    row: (words: string) => page.locator(".rows button:visible", { hasText: words }),
    tick: async () => Number((await text(".footer .tick")).split(" ")[1]),
  };
}

async function check(page: Page, name: string) {
  await page.locator(".settling, .console.loading").first().waitFor({ state: "detached" });
  if (process.env.DOOVER_SHOTS)
    await page.screenshot({ path: join(process.env.DOOVER_SHOTS, `console-${name}.png`) });
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>("axe.run()");
  expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
}

/** Goes to a control with Tab alone. */
async function tabTo(control: Locator) {
  await control.waitFor();
  for (let presses = 0; presses < 120; presses++) {
    if (await control.evaluate((node) => node.matches(":focus"))) return;
    await control.page().keyboard.press("Tab");
  }
  throw new Error(`Tab does not reach ${control}`);
}

const HANDS = {
  mouse: {
    press: (control: Locator) => control.click(),
    reach: (field: Locator) => field.click(),
    async goBack(page: Page) {
      const rail = (await page.locator(".footer .rail").boundingBox())!;
      const at = await page.locator(".slider").evaluate(({ value, max }: any) => value / max);
      await page.mouse.click(rail.x + rail.width * at * 0.6, rail.y + rail.height / 2);
    },
  },
  keyboard: {
    async press(control: Locator) {
      await tabTo(control);
      await control.page().locator(".settling").waitFor({ state: "detached" });
      await control.page().keyboard.press("Enter");
    },
    reach: tabTo,
    goBack: (page: Page) => page.keyboard.press("ArrowLeft"),
  },
};

test.each(["mouse", "keyboard"] as const)(
  "by %s, a call leads through a private look to a do-over, and its tape is found and kept",
  async (hand) => {
    const { press, reach, goBack } = HANDS[hand];
    // Names that are searched for are long, since a short one now and then turns up in a random id.
    const caller = hand === "mouse" ? "Annika" : "Evelyn";
    const [other, match] = await Promise.all([
      startMatch(["Cat", "Dev"], door),
      startMatch([caller, "Bob"], game, 2),
    ]);
    await other.remotes[0].run("propose 1");
    const { page, faults, traffic, text, button, row, tick } = await referee("whistle");
    const type = (field: Locator, words: string) =>
      reach(field).then(() => page.keyboard.type(words));
    await until(() => text(".rows")).toMatch(
      /Do-over from 0:0\d.\d: 1 of 2 yes, 0 no Cat \(1 pause\)/,
    );
    await until(() => match.room.state.phase).toBe("playing");
    const [call] = (await match.remotes[0].run("call late hit")).calls!;
    await until(() => text(".rows button >> nth=0")).toContain(`${caller} calls: late hit`);
    expect([await page.title(), await text(".waiting")]).toEqual([
      "(1) DoOver console",
      "1 call waiting",
    ]);

    await press(row(match.roomId));
    await until(tick).toBe(call.tick);
    await goBack(page);
    await until(tick).toBeLessThan(call.tick);
    const found = await tick();
    expect(await text(".stretch")).toContain("without secrets");
    await check(page, `${hand}-look`);
    await until(() => page.url()).toMatch(
      new RegExp(`#room=${match.roomId}&tape=.*&tick=${found}$`),
    );
    const liveLink = page.url();
    expect(match.status()).toMatchObject({ state: "recording", pausedBy: null });

    await press(button("Pause"));
    await until(match.status).toMatchObject({ state: "paused", pausedBy: "Ref" });
    await type(page.getByLabel("Reason, for the audit log"), "hit after the whistle");
    await press(button(/^Show .* to the players$/));
    await until(match.status).toMatchObject({ state: "scrubbing", tick: found, referee: "Ref" });
    await button("Commit").waitFor();
    await check(page, `${hand}-shown`);
    await press(button("Commit"));
    await until(match.status).toMatchObject({ state: "paused", take: 2, headTick: found });
    await until(() => text(".calls, .waiting, .notices")).toMatch(/^\s*$/);
    await press(button("Resume"));
    await until(() => match.status().state).toBe("recording");

    const tapeId = match.status().tapeId!;
    await match.leave();
    await until(() => text(".notices")).toContain("has gone");
    const stored = () => new FileTapeStore(tapesDir).list({ player: caller });
    await until(stored).toMatchObject([{ id: tapeId, complete: true }]);
    await press(button("Finished"));
    await type(page.getByLabel("Search by player, room or name"), caller.toLowerCase());
    await until(() => text(".rows button:visible")).toMatch(
      new RegExp(`^arena ${match.roomId} 0:\\d+ ${caller}, Bob [^·]* · 1 do-over$`),
    );
    await press(row(caller));
    await press(button("Keep this tape"));
    await until(() => text(".rows .kept")).toBe("KEPT");
    expect(await stored()).toMatchObject([{ id: tapeId, kept: true }]);

    if (hand === "mouse") await page.getByRole("tab", { name: "Audit log" }).click();
    else
      await tabTo(page.getByRole("tab", { name: "Match" })).then(() =>
        page.keyboard.press("ArrowRight"),
      );
    await until(() => text(".log")).toContain("Ref commit (hit after the whistle)");
    await press(button(/call late hit/));
    await until(tick).toBe(call.tick);
    await check(page, `${hand}-finished`);
    await press(button("Copy link"));
    await button("Copied").waitFor();
    const link = await page.evaluate(() => navigator.clipboard.readText());
    expect(new URL(link).hash).toBe(`#tape=${tapeId}&take=1&tick=${call.tick}`);
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      press(button("Download clip")),
    ]);
    const { info } = await openTape(readFileSync(await download.path()));
    expect(info).toMatchObject({
      public: true,
      markers: expect.arrayContaining([expect.objectContaining({ label: "call: late hit" })]),
    });
    expect(JSON.stringify(await Promise.all(traffic))).not.toContain("Bearer");
    await page.goto("about:blank");
    await page.goto(link);
    await until(tick).toBe(call.tick);
    expect(await page.getByRole("combobox", { name: "Take" }).inputValue()).toBe("1");
    await page.goto(liveLink);
    await until(tick).toBe(found);
    await button("Stop keeping").waitFor();

    await button("Finished").click();
    await row(caller).waitFor();
    await page.getByLabel("To", { exact: true }).fill("2020-01-01");
    await until(() => text(".list:visible")).toContain("None found");
    await page.getByLabel("To", { exact: true }).fill("");
    await page.getByLabel("From", { exact: true }).fill("2020-01-01");
    await row(caller).waitFor();
    expect(faults).toEqual([]);
  },
);

test("a look with one player's secrets says so, and its clip has none", async () => {
  const { roomId } = await startMatch(["Ann", "Bob"]);
  const { page, text, button } = await referee("coach", `#room=${roomId}`);
  await until(() => text(".stretch")).toContain("with the secrets of Ann");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    button("Download clip").click(),
  ]);
  const { info } = await openTape(readFileSync(await download.path()));
  expect(info).toMatchObject({ public: true, players: [] });
});

test("a link is followed, though the shown moment is written to the address just after it", async () => {
  const { page, text } = await referee("whistle");
  await until(() => text(".welcome")).toContain("Choose a match");
  await page.evaluate(() => {
    location.hash = "tape=absent";
    history.replaceState(null, "", "#");
  });
  await until(() => text(".notices")).toContain('Cannot open the tape "absent"');
});

test("two referees see each other's commands, and a stale one is refused", async () => {
  const match = await startMatch([MARKUP.slice(0, 12), "Bob"]);
  await match.remotes[0].run(`call ${MARKUP}`);
  const hash = `#room=${match.roomId}&tick=30`;
  const [ref, linesman] = [await referee("whistle", hash), await referee("flag", hash)];
  await linesman.page.getByRole("tab", { name: "Audit log" }).click();
  await until(() => linesman.text(".call")).toContain(`${MARKUP} ${MARKUP.slice(0, 12)} called`);
  await until(ref.tick).toBe(30);
  await ref.page.getByLabel("Reason, for the audit log").fill(MARKUP);
  await ref.button(/^Show 0:01.0/).click();
  await until(() => linesman.text(".log")).toContain(`Ref seek 30 (${MARKUP})`);
  expect(await linesman.text("doover-bar .heading")).toContain("by Ref");

  // The linesman's page hears nothing more, as on a slow line, while the referee makes two new takes.
  const held: (() => void)[] = [];
  await linesman.page.route(/roomId=/, (route) => void held.push(() => route.continue()));
  await until(() => held.length).toBe(1);
  await ref.button("Commit").click();
  await until(() => ref.text(".stretch")).toContain("0:00 to 0:01");
  await ref.page.keyboard.press("Home");
  await ref.button(/^Show 0:00.0/).click();
  await until(match.status).toMatchObject({ state: "scrubbing", take: 2, tick: 0 });
  await linesman.button("Commit").click();
  await until(() => linesman.text("doover-bar .notice")).toContain("nothing was done");
  await linesman.button(/^Show 0:01.0/).click();
  await until(() => linesman.text(".notices")).toContain("nothing was done");
  expect(match.status()).toMatchObject({ state: "scrubbing", take: 2, tick: 0 });
  await linesman.page.unroute(/roomId=/);
  await until(() => linesman.text(".notices")).toContain("Catch up to see the new one");
  await until(() => linesman.text(".log")).toContain("Linesman commit refused: stale");
  await check(linesman.page, "stale");
  await linesman.button("See it too").click();
  await until(linesman.tick).toBe(0);
  expect(await linesman.text(".notices")).toBe("");
  await linesman.page.setViewportSize({ width: 400, height: 1700 });
  await check(linesman.page, "narrow");
  expect(await linesman.page.locator("img").count()).toBe(0);
  expect(ref.faults).toEqual([]);
});

test("another page in the referee's browser can neither use the console nor frame it", async () => {
  const match = await startMatch(["Fay"]);
  const { page, url } = await referee("whistle");
  const other = createServer((_, response) => response.end("<!doctype html>")).listen(
    0,
    "127.0.0.1",
  );
  await once(other, "listening");
  cleanups.push(() => other.close().closeAllConnections());
  await page.goto(`http://127.0.0.1:${(other.address() as AddressInfo).port}/`);
  const outcomes = await page.evaluate(
    ([url, roomId]) => {
      const post = { method: "POST", body: '{"command":"pause"}' };
      const headers = { "content-type": "application/json", "x-doover-console": "1" };
      const requests = [
        fetch(`${url}admin/rooms`),
        fetch(`${url}admin/rooms/${roomId}`, { ...post, headers }),
        fetch(`${url}admin/rooms/${roomId}`, { ...post, headers, mode: "no-cors" }),
      ];
      const frame = document.body.appendChild(
        Object.assign(document.createElement("iframe"), { src: url }),
      );
      const loaded = new Promise((resolve) => (frame.onload = resolve));
      return loaded.then(() =>
        Promise.all(
          requests.map((one) =>
            one.then(
              ({ ok }) => ok,
              () => false,
            ),
          ),
        ),
      );
    },
    [url, match.roomId],
  );
  expect(outcomes).toEqual([false, false, false]);
  expect(page.frames()[1].url()).not.toBe(url);
  expect((await match.remotes[0].run("call")).state).toBe("recording");
});

test("a wrong token, a room that has gone, a broken store and a silent process each say so", async () => {
  const stranger = await referee("guess");
  await until(() => stranger.text(".fault:visible")).toContain("Check your token");
  await stranger.button("Finished").click();
  await until(() => stranger.text(".fault:visible")).toMatch(/finished matches.*Check your token/);
  await check(stranger.page, "token");
  await stranger.page.close();

  const [near, far] = await Promise.all([startMatch(["Gustavo"], door), startMatch(["Halvard"])]);
  const { page, text, button, row, tick, faults } = await referee("whistle", "#room=nowhere");
  await until(() => text(".notices")).toContain('The room "nowhere" has gone');

  renameSync(tapesDir, `${tapesDir}-away`);
  writeFileSync(tapesDir, "not a folder");
  await button("Finished").click();
  await until(() => text(".fault:visible")).toContain("The tape store has failed");
  await button("Live").click();
  await row("Halvard").click();
  await until(tick).toBeGreaterThan(60);

  game.child.kill("SIGKILL");
  await until(() => text(".notices")).toContain("does not answer");
  await until(() => row(far.roomId).innerText()).toMatch(/NO ANSWER\s+Halvard/);
  await check(page, "silent");
  await page.getByLabel("Search the live matches").fill("winter GUSTAVO");
  await until(() => page.locator(".rows button:visible").count()).toBe(1);
  await row("Gustavo").click();
  await until(tick).toBeGreaterThan(60);
  const opened = await tick();
  await button(/^Catch up \d+ s/).click();
  await until(tick).toBeGreaterThan(opened);
  await button("Pause").click();
  await until(() => near.status().pausedBy).toBe("Ref");
  expect(faults).toEqual([expect.stringContaining("502")]);
});
