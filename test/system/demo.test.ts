import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { matchMaker } from "@colyseus/core";
import axe from "axe-core";
import { openTape } from "doover/tape";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import type { Arena } from "../../server/demo/arena.js";
import { startDemo, type Demo } from "../../server/demo/index.js";
import { Shot } from "../../server/demo/schema.js";
import { launchBrowser } from "./browser.js";
import { barText, button, shoot, until } from "./demo-page.js";
import { buildPages } from "./pages.js";

let dir: string;
let demo: Demo;
let browser: Browser;
const faults: string[] = [];

beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), "doover-demo-"));
  demo = await startDemo({ port: 0, tapesDir: join(dir, "tapes"), webDir: await buildPages(dir) });
  browser = await launchBrowser();
});
afterEach(async () => {
  for (const context of browser.contexts()) await context.close();
  // The seats of closed pages are held for a while, and would keep the room for the next test.
  for (const { roomId } of await matchMaker.query())
    await matchMaker.getLocalRoomById(roomId).disconnect();
  await until(async () => (await matchMaker.query()).length).toBe(0);
  expect(faults.splice(0)).toEqual([]);
});
afterAll(async () => {
  await browser?.close();
  await demo?.close();
  await rm(dir, { recursive: true });
});

/** The bar's remote holds no room, so what a page shows of the world is read from its canvas. */
const picture = (page: Page, selector = "#arena") =>
  page.locator(selector).evaluate(async (canvas: HTMLCanvasElement) => {
    await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    const hash = await crypto.subtle.digest("SHA-1", new TextEncoder().encode(canvas.toDataURL()));
    return new Uint8Array(hash).join();
  });

/** Opens the demo in a browser of its own, or in a new tab beside another page. */
async function joinAs(name: string, options: BrowserContextOptions = {}, beside?: Page) {
  const viewport = { width: 1280, height: 800 };
  const page = await (
    beside?.context() ?? (await browser.newContext({ viewport, ...options }))
  ).newPage();
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => {
    if (["error", "warning"].includes(line.type())) faults.push(line.text());
  });
  await page.goto(`${demo.url}?name=${encodeURIComponent(name)}`);
  await page.locator("doover-bar .badge").waitFor();
  const [{ roomId }] = await matchMaker.query();
  const room = matchMaker.getLocalRoomById(roomId) as Arena;
  const id = await page.evaluate<string>(`sessionStorage.getItem("playerId")`);
  return { page, room, id, held: () => room.pilots.get(id)!.input };
}

async function chat(page: Page, text: string) {
  await page.getByRole("textbox", { name: "Chat" }).fill(text);
  await page.keyboard.press("Enter");
}

test("the host drags the bar, the other page follows, and play goes on from the commit", async () => {
  const { page: host, room, held } = await joinAs("Comet");
  const { page: guest } = await joinAs("Nova");
  const status = () => room.plugins.doover.status();
  await host.keyboard.down("KeyD");
  await host.keyboard.down("Space");
  await until(held).toMatchObject({ x: 1, fire: true });
  // The commit below must land where both players are in and the keys are down.
  const heldFrom = status().headTick;
  await until(() => status().headTick).toBeGreaterThan(heldFrom * 2);
  await until(
    () => status().markers.filter(({ label }) => / got /.test(label)).length,
  ).toBeGreaterThan(4);

  await button(host, "Pause").click();
  await until(() => barText(guest)).toContain("PAUSED by Comet");
  expect(await guest.getByRole("slider").count()).toBe(0);
  await host.keyboard.up("KeyD");
  await host.keyboard.up("Space");
  const head = { state: room.state.toJSON(), picture: await picture(guest), tick: status().tick };

  const box = (await host.getByRole("slider").boundingBox())!;
  const dragTo = async (share: number) => {
    // This waits until the bar takes presses again.
    await host.getByRole("slider").hover({ position: { x: box.width - 10, y: 16 } });
    await host.mouse.down();
    await host.mouse.move(box.x + box.width * share, box.y + 16, { steps: 15 });
    const tick = Number(await host.getByRole("slider").inputValue());
    expect(tick).toBeLessThan(head.tick);
    await until(() =>
      guest.evaluate(`document.querySelector("doover-bar").remote.status.tick`),
    ).toBe(tick);
    await until(() => picture(guest)).not.toBe(head.picture);
    await host.mouse.up();
    return tick;
  };
  await dragTo(0.05);
  await button(host, "Cancel").click();
  await until(() => picture(guest)).toBe(head.picture);
  expect(room.state.toJSON()).toEqual(head.state);

  const tick = await dragTo(0.7);
  expect(await barText(guest)).toMatch(/\d s back/);
  const kept = room.state.toJSON();
  await chat(guest, "Go back to before that one!");
  await host.getByText("Go back to before that one!").waitFor();
  await shoot(host, "demo");
  await chat(guest, "<b>please");
  await until(() => host.getByRole("log").innerText()).toContain("<b>please");
  await chat(guest, "/rewind commit");
  await guest.locator("#log .error").waitFor();
  expect(status().state).toBe("scrubbing");

  await button(host, "Commit").click();
  await until(status).toMatchObject({ state: "paused", take: 2, headTick: tick });
  expect(held()).toMatchObject({ x: 1, fire: true });
  await button(host, "Resume").click();
  await until(() => barText(guest)).toContain("Resuming in");
  await until(() => status().headTick).toBeGreaterThan(tick + 5);
  // The keys were let go during the pause, and `heldInputs` delivers that on the resume.
  await until(held).toMatchObject({ x: 0, fire: false });

  await host.keyboard.press("F8");
  await until(() => host.getByRole("log").innerText()).toContain("Tape saved.");
  const { tapeId } = status();
  await chat(host, "/Rewind stop");
  await button(host, "Save").click();
  await until(() => status().state).toBe("idle");
  expect(await readdir(join(dir, "tapes"))).toContain(`${tapeId}.tape`);
  const tape = await openTape(join(dir, "tapes", `${tapeId}.tape`));
  expect(await tape.stateAt(tick)).toEqual(kept);
});

/** Where the ghost's dotted path is drawn, in the arena's units. */
const ghostDots = (page: Page) =>
  page.locator("#arena").evaluate(async (canvas: HTMLCanvasElement) => {
    await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    const { width, height } = canvas;
    // Chromium warns of a canvas that is read again and again, so a copy is read.
    const copy = new OffscreenCanvas(width, height).getContext("2d")!;
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, width, height);
    const dots = [];
    for (let i = 0; i < width * height; i++) {
      if (data[i * 4] !== 0xd9 || data[i * 4 + 1] !== 0xcc || data[i * 4 + 2] !== 0xff) continue;
      dots.push({ x: ((i % width) * 960) / width, y: (Math.floor(i / width) * 960) / width - 56 });
    }
    return dots;
  });

test("the one shot down sees a killcam while play goes on, and a ghost after the do-over", async () => {
  const { page, room, id, held } = await joinAs("Comet");
  const { page: other, id: otherId } = await joinAs("Nova");
  const status = () => room.plugins.doover.status();
  const me = () => room.state.fighters.get(id)!;
  // Only the test's own shot may bring a player down. A bot may have done so during a slow join.
  await until(() => room.state.phase).toBe("playing");
  me().lives = 3;
  await until(() => me().health).toBeGreaterThan(0);
  for (const key of [id, otherId]) room.state.fighters.get(key)!.safeUntil = room.now() + 600_000;
  const shootDown = () => {
    const { x, y } = me().assign({ health: 1, safeUntil: 0 });
    room.state.shots.set("test", new Shot({ owner: otherId, x, y, angle: 0, hue: 140 }));
  };

  await until(() => status().headTick).toBeGreaterThan(240);
  const towardsCentre = [me().x < 480 ? "KeyD" : "KeyA", me().y < 280 ? "KeyS" : "KeyW"];
  const pressing = (async () => {
    for (const key of [...towardsCentre, "Space"]) await page.keyboard.down(key);
  })();
  // The ghost's path looks only 2.5 s ahead, and on a slow machine a key can take longer to arrive.
  await until(() => held().x).not.toBe(0);
  const start = { tick: status().headTick, x: me().x, y: me().y };
  await pressing;
  const away = ({ x, y }: { x: number; y: number }) => Math.hypot(x - start.x, y - start.y);
  await until(() => status().headTick > start.tick + 75 && away(me()) > 40).toBe(true);
  shootDown();
  for (const key of [...towardsCentre, "Space"]) await page.keyboard.up(key);

  const killcam = page.locator("#killcam");
  await killcam.waitFor();
  expect(await killcam.innerText()).toMatch(/^KILLCAM .+ got Comet$/);
  const shown = { tick: status().headTick, picture: await picture(page, "#killcam canvas") };
  await until(() => picture(page, "#killcam canvas")).not.toBe(shown.picture);
  await until(() => status().headTick).toBeGreaterThan(shown.tick);
  expect(await other.locator("#killcam").isVisible()).toBe(false);
  await shoot(page, "demo-killcam");
  await killcam.waitFor({ state: "hidden" });

  await button(page, "Pause").click();
  await chat(page, `/rewind seek ${start.tick}`);
  await until(() => status().tick).toBe(start.tick);
  expect((await ghostDots(page)).filter((dot) => away(dot) > 25).length).toBeLessThan(3);
  await button(page, "Commit").click();
  // The path of the discarded take leads away from where the fighter now stands.
  const ahead = async () => (await ghostDots(page)).filter((dot) => away(dot) > 25).length;
  await until(ahead).toBeGreaterThan(10);
  expect(Math.min(...(await ghostDots(page)).map(away))).toBeLessThan(15);

  await button(page, "Resume").click();
  await until(() => status().headTick).toBeGreaterThan(start.tick + 60);
  // A killcam may reach back across the do-over.
  shootDown();
  await killcam.waitFor();
  await button(page, "Pause").click();
  await chat(page, `/rewind seek ${start.tick + 25}`);
  await until(() => status().tick).toBe(start.tick + 25);
  await shoot(page, "demo-ghost");
});

test("on a phone, thumbs move and fire, and at each size the bar covers nothing and the page passes axe", async () => {
  const phone = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
  const { page, room, held } = await joinAs("Halo", phone);
  const touch = await page.context().newCDPSession(page);
  const thumbs = (type: "touchStart" | "touchMove" | "touchEnd", ...xs: number[]) =>
    touch.send("Input.dispatchTouchEvent", {
      type,
      touchPoints: xs.map((x, id) => ({ x, y: 120, id })),
    });
  await thumbs("touchStart", 60, 300);
  await thumbs("touchMove", 120, 300);
  await until(held).toEqual({ x: 1, y: 0, aim: null, fire: true });
  await thumbs("touchEnd");
  await until(held).toEqual({ x: 0, y: 0, aim: null, fire: false });

  await button(page, "Pause").tap();
  await button(page, "Step back").tap();
  await until(() => room.plugins.doover.status().state).toBe("scrubbing");
  for (const viewport of [
    { width: 360, height: 640 },
    { width: 640, height: 360 },
    { width: 1280, height: 800 },
  ]) {
    await page.setViewportSize(viewport);
    await picture(page);
    await shoot(page, `demo-${viewport.width}`);
    const [bar, ...others] = await Promise.all(
      [".panel", "#arena", "#log", "form"].map(
        async (selector) => (await page.locator(selector).boundingBox())!,
      ),
    );
    for (const { x, y, width, height } of [bar, ...others]) {
      expect([x + width <= viewport.width, y + height <= viewport.height]).toEqual([true, true]);
    }
    const covered = others.filter(
      ({ x, y, height }) => y + height > bar.y && x < bar.x + bar.width,
    );
    expect(covered).toEqual([]);
    const [arena, log] = others;
    expect([arena.width > 300, log.height > 50]).toEqual([true, true]);
    await page.evaluate(axe.source);
    const { violations } = await page.evaluate<axe.AxeResults>("axe.run()");
    expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
  }
});

const SMALL = { viewport: { width: 800, height: 600 } };
const lastLine = (page: Page) => page.locator("#log p").last().innerText();

test("Space fires after a resume by P, or with a key held through the countdown", async () => {
  const { page, room, held } = await joinAs("Comet", SMALL);
  const state = () => room.plugins.doover.status().state;
  for (const resume of [() => page.keyboard.press("KeyP"), () => button(page, "Resume").click()]) {
    await button(page, "Pause").click();
    await page.getByRole("slider").click();
    await button(page, "Cancel").click();
    await button(page, "Resume").focus();
    await resume();
    await page.keyboard.down("KeyD");
    await until(state).toBe("recording");
    await page.keyboard.down("Space");
    await until(held).toMatchObject({ x: 1, fire: true });
    for (const key of ["Space", "KeyD"]) await page.keyboard.up(key);
    await until(held).toMatchObject({ x: 0, fire: false });
    expect(state()).toBe("recording");
  }
});

test("a host who reloads keeps the match, a joiner sees who paused, and the next host is told", async () => {
  const { page: host, room, id } = await joinAs("Comet", SMALL);
  const status = () => room.plugins.doover.status();
  const { tapeId } = status();
  room.state.fighters.get(id)!.score = 7;
  await host.reload();
  await button(host, "Pause").click();
  await until(status).toMatchObject({ state: "paused", tapeId, pausedBy: id });
  expect(room.state.fighters.get(id)!.score).toBe(7);

  await button(host, "To start").click();
  await until(() => room.state.fighters.has(id)).toBe(false);
  const { page: guest } = await joinAs("Nova", SMALL);
  await until(() => barText(guest)).toContain("PAUSED by Comet");
  await chat(guest, "/rewind back 5");
  expect(await lastLine(guest)).toBe("You are not allowed to rewind in this match. Ask its host.");
  // In a pause the host would be waited for, for a minute.
  for (const name of ["Cancel", "Resume"]) await button(host, name).click();
  await until(() => status().state).toBe("recording");
  await host.close();
  await until(() => barText(guest)).toContain("You now have the host's controls");
});

test("a tape is named after the next match has begun, and a new tab lists it and loads a take", async () => {
  const { page, room } = await joinAs("Comet", SMALL);
  const { doover } = room.plugins;
  const { tapeId } = doover.status();
  await until(() => room.state.phase).toBe("playing");
  await doover.mark("2");
  await chat(page, "/rewind to 2");
  expect(await lastLine(page)).toMatch(/2 s into the match.*to "2"/);
  await until(() => doover.status().state).toBe("scrubbing");
  await button(page, "Commit").click();
  await page.getByRole("button", { name: /^Redo/ }).click();
  await until(() => doover.status().timeMs).toBeGreaterThan(3000);
  await button(page, "Resume").click();
  await until(() => doover.status().state).toBe("recording");

  room.match.end();
  await page.getByLabel("Tape name").click();
  await page.keyboard.type("cu");
  await until(() => doover.status().state).toBe("recording");
  await until(() => barText(page)).toContain("Name it?");
  await shoot(page, "demo-naming");
  await page.keyboard.type("p final");
  await button(page, "Save").click();
  await page.getByLabel("Tape name").waitFor({ state: "hidden" });
  expect(doover.status().state).toBe("recording");

  const { page: tab } = await joinAs("Comet", {}, page);
  await page.close();
  await button(tab, "Pause").click();
  await button(tab, "Tapes").click();
  await shoot(tab, "demo-tapes");
  const listed = tab.getByRole("listitem").filter({ hasText: "cup final" });
  await listed.getByRole("button", { name: "Discarded take 1" }).click();
  await until(() => doover.status()).toMatchObject({ state: "reviewing", tapeId });
});
