import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import axe from "axe-core";
import type { Browser, Page } from "playwright-core";
import { build } from "vite";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { COMMAND_NAMES, parseCommand } from "../../shared/commands.js";
import { MESSAGE } from "../../shared/protocol.js";
import { launchBrowser } from "./browser.js";

const at = (tick: number) => ({ tick, timeMs: tick * 50 });
const PAUSED = {
  state: "paused",
  ...at(1810),
  headTick: 1810,
  headTimeMs: 90_500,
  oldestTick: 0,
  oldestTimeMs: 0,
  markers: [
    { label: "round 1", ...at(60) },
    { label: "first blood", ...at(700) },
    { label: "Ann's goal", ...at(1400) },
  ],
  nearestMarker: "Ann's goal",
  take: 1,
  pausedBy: "ann",
  by: "ann",
  playing: false,
  speed: 1,
  durableTick: 1810,
  resumeInMs: null,
  loading: false,
  tapeId: "t1",
};
const SCRUBBING = { state: "scrubbing", ...at(1200) };
const RECORDING = { state: "recording", pausedBy: null };
const VOTE = { by: "ann", ...at(1200), yes: ["ann"], no: [], needed: 3, voters: 4, endsInMs: 12e3 };
const HOST = COMMAND_NAMES.filter((name) => !["propose", "vote", "ready"].includes(name));
const PLAYER = ["status", "pause", "propose", "vote", "ready"];

let browser: Browser;
let script: string;
let page: Page;
let faults: Error[];

beforeAll(async () => {
  const entry = fileURLToPath(new URL("bar-page.ts", import.meta.url));
  const lib = { entry, formats: ["iife" as const], name: "page" };
  const built: any = await build({
    configFile: false,
    logLevel: "silent",
    build: { write: false, lib },
  });
  script = built[0].output[0].code;
  browser = await launchBrowser();
});
afterAll(() => browser.close());
afterEach(async () => {
  for (const context of browser.contexts()) await context.close();
  expect(faults ?? []).toEqual([]);
});

async function open({ width = 1000, hasTouch = false, before = "" } = {}) {
  page = await browser.newPage({ viewport: { width, height: 440 }, hasTouch });
  faults = [];
  page.on("pageerror", (error) => faults.push(error));
  await page.clock.install({ time: 0 });
  await page.clock.pauseAt(60_000);
  await page.setContent(`<html lang="en"><title>Game</title><body style="background:#2b3a55">
    <doover-bar></doover-bar><script>const bar = document.querySelector("doover-bar");
    bar.names = { ann: "Ann" }; ${before}</script>`);
  await page.addScriptTag({ content: script });
}

const emit = (type: string, payload: unknown) =>
  page.evaluate(([t, p]) => (window as any).emit(t, p), [type, payload] as const);
const tell = (status: object = {}, can: readonly string[] = HOST, rest: object = {}) =>
  emit(MESSAGE.status, { status: { ...PAUSED, ...status }, you: "me", can, nowMs: 0, ...rest });
const reply = (body: object = {}) => page.evaluate((b) => (window as any).reply(b), body);
const sent = () => page.evaluate<string[]>("sent");
const button = (name: string) => page.getByRole("button", { name, exact: true });
const shown = async () => (await page.locator(".stack").innerText()).replace(/\s+/g, " ");
const focused = () =>
  page.evaluate(`(n => n && (n.ariaLabel ?? n.textContent))(bar.shadowRoot.activeElement)`);

/** Presses a button, answers it, and gives the command as the server would read it. */
async function press(name: string, answer: object = {}) {
  await button(name).click();
  await reply(answer);
  const { name: command, args } = parseCommand((await sent()).at(-1));
  return [command, ...args];
}

test("the bar and its remote are under 15 kB gzipped", () => {
  console.log(`bar and remote: ${gzipSync(script).length} bytes gzipped`);
  expect(gzipSync(script).length).toBeLessThan(15_000);
});

test("everyone sees who paused, where and how far back, with no control they may not use", async () => {
  await open();
  expect(await page.getByRole("region").count()).toBe(0);
  await tell(SCRUBBING, ["status"]);
  expect(await shown()).toContain("PAUSED by Ann 1:00.0 / 1:30.5 Ann's goal 30.5 s back");
  expect(await page.locator(".pin").count()).toBe(3);
  expect(await page.locator("button:visible, input:visible, select:visible").count()).toBe(0);
  expect(await page.getByRole("progressbar").getAttribute("aria-valuetext")).toBe(
    "1:00.0 of 1:30.5",
  );
  await tell({ pausedBy: "server", loading: true }, ["resume"]);
  expect(await shown()).toContain("by the game Loading…");
  expect(await page.getByRole("button").allInnerTexts()).toEqual(["Resume"]);
});

test("C7: time and countdowns run on between statuses", async () => {
  await open();
  await tell(RECORDING);
  await page.clock.runFor(10_000);
  expect(await shown()).toContain("REC 1:40 Mark Pause");
  await tell({ resumeInMs: 3000 });
  await page.clock.runFor(1500);
  expect(await page.getByRole("status").textContent()).toBe("Resuming in 2");
  expect([await button("Pause").count(), await button("Resume").count()]).toEqual([1, 0]);
  await tell({ ...SCRUBBING, playing: true, speed: 2, pauseEndsInMs: 30_000 });
  await page.clock.runFor(2000);
  expect(await shown()).toMatch(/1:04\.0 .* Pause ends in 28 s/);
});

test("a drag keeps one seek in flight, is not yanked back, and a commit waits for it", async () => {
  await open();
  await tell();
  const slider = page.getByRole("slider");
  const box = (await slider.boundingBox())!;
  const y = box.y + box.height / 2;
  await page.mouse.move(box.x + box.width - 10, y);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width / 2, y, { steps: 12 });
  expect(await sent()).toHaveLength(1);
  await tell({ state: "scrubbing", ...at(1700) });
  expect(await slider.inputValue()).toBe("905");
  expect(await slider.boundingBox()).toEqual(box);
  await page.mouse.up();
  await button("Commit").click();
  expect(await sent()).toHaveLength(1);
  await reply({ status: at(1700) });
  expect(await slider.inputValue()).toBe("905");
  await reply({ status: at(905) });
  expect((await sent()).slice(1)).toEqual(["seek 905", "commit"]);
});

test("a refused seek is explained, returns the handle, and stops the commit behind it", async () => {
  await open({ width: 360, hasTouch: true });
  await tell(SCRUBBING);
  await page.getByRole("slider").tap({ position: { x: 60, y: 16 } });
  await button("Commit").tap();
  await reply({ error: { code: "restore_failed", message: "The slice threw." } });
  expect(await page.getByRole("alert").innerText()).toBe("The slice threw.");
  expect(await page.getByRole("slider").inputValue()).toBe("1200");
  expect(await sent()).toEqual([expect.stringMatching(/^seek \d+$/)]);
});

test("each of the host's controls sends its command", async () => {
  await open();
  await tell(SCRUBBING);
  expect(await press("Previous marker")).toEqual(["seek", 700]);
  expect(await press("Next marker")).toEqual(["seek", 1400]);
  expect(await press("Back 5 seconds")).toEqual(["back", 5]);
  expect(await press("Step back")).toEqual(["step", -1]);
  expect(await press("Step forward")).toEqual(["step", 1]);
  expect(await press("Mark")).toEqual(["mark", "Mark 4"]);
  await page.getByLabel("Marker label").fill(`"it's 1:30"`);
  expect(await press("Mark")).toEqual(["mark", `"it's 1:30"`]);
  expect(await press("Cancel", { status: PAUSED })).toEqual(["cancel"]);
  expect(await press("End recording", { status: { state: "ended" } })).toEqual(["stop"]);
  expect(await press("Discard")).toEqual(["discard"]);
  await page.getByLabel("Tape name").fill("Final");
  expect(await press("Save", { status: { state: "idle" } })).toEqual(["save", "Final"]);
  expect(await press("Record")).toEqual(["arm"]);
});

test("a double click on Cancel does not end the recording", async () => {
  await open({ width: 360 });
  await tell(SCRUBBING);
  const box = await button("Cancel").boundingBox();
  await press("Cancel", { status: PAUSED });
  expect(await button("End recording").boundingBox()).toMatchObject({ x: box!.x, y: box!.y });
  await button("End recording").hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  expect(await sent()).toEqual(["cancel"]);
});

const TAPES = [
  { id: "a-1", name: null, createdAt: 1e12, durationMs: 5000, complete: false },
  { id: "b-2", name: "Grand final", createdAt: 1.8e12, durationMs: 90_500, complete: true },
];

test("C8: a tape is listed, loaded, played at a speed, and left", async () => {
  await open();
  await tell();
  expect(await press("Tapes", { tapes: TAPES })).toEqual(["list"]);
  await check("tapes");
  await page.getByRole("button", { name: /Grand final/ }).click();
  await reply({ status: { state: "reviewing", ...at(0) } });
  expect(await press("Play", { status: { playing: true } })).toEqual(["play"]);
  await page.getByLabel("Speed").selectOption("0.25");
  await reply({ status: { speed: 0.25 } });
  expect(await press("Stop playing", { status: { playing: false } })).toEqual(["pause"]);
  expect(await press("Leave replay")).toEqual(["cancel"]);
  expect(await sent()).toEqual(["list", "load 'b-2'", "play", "speed 0.25", "pause", "cancel"]);
});

test("a player proposes, votes and gets ready; no commit is offered past the barrier", async () => {
  await open();
  await tell(RECORDING, PLAYER, { pausesLeft: 2 });
  expect(await shown()).toContain("Pauses left: 2");
  await button("Do-over…").click();
  await check("propose");
  await page.getByLabel("Play again from").selectOption({ label: "Ann's goal · 1:10.0" });
  const voting = { status: { ...SCRUBBING, vote: VOTE } };
  expect(await press("Propose", voting)).toEqual(["propose", "Ann's goal"]);
  await page.clock.runFor(2000);
  expect(await shown()).toContain("Proposed by Ann 1 of 3 yes needed · 0 no · 10 s left");
  const voted = { status: { vote: { ...VOTE, yes: ["ann", "me"] } } };
  expect(await press("Yes", voted)).toEqual(["vote", true]);
  expect(await button("Yes").getAttribute("aria-pressed")).toBe("true");
  await tell({ ready: { ready: ["ann"], waiting: ["me", "blue"] } }, PLAYER);
  expect(await shown()).toContain("Ready: 1 of 3 Waiting for You, blue");
  expect(await press("Ready")).toEqual(["ready"]);
  await tell({ ...SCRUBBING, barrier: { label: "payout", ...at(1300) } });
  expect(await shown()).toContain("No do-over before payout");
  expect(await button("Commit").isDisabled()).toBe(true);
});

test("the keyboard keeps its focus through every state, and its keys from the game", async () => {
  await open({ before: `keys = []; addEventListener("keydown", (e) => keys.push(e.key));` });
  await tell(RECORDING);
  await button("Pause").press("Enter");
  await reply({ status: PAUSED });
  expect(await focused()).toBe("Resume");
  await page.getByRole("slider").press("ArrowLeft");
  await reply({ status: { state: "scrubbing", ...at(1809), markers: [] } });
  await page.keyboard.press("Shift+ArrowLeft");
  await reply({ status: at(1789) });
  expect(await focused()).toBe("Match position");
  await button("Commit").press("Space");
  await reply({ status: PAUSED });
  expect(await focused()).toBe("Resume");
  await page.getByLabel("Marker label").pressSequentially("w a\n");
  expect(await sent()).toEqual(["pause", "seek 1809", "seek 1789", "commit", "mark 'w a'"]);
  expect(await page.evaluate("keys")).toEqual(["Shift"]);
});

test("after using the mouse, the host's space bar belongs to the game", async () => {
  await open();
  await tell();
  await page.getByRole("slider").click();
  await reply();
  await press("Resume", { status: RECORDING });
  await page.keyboard.press("Space");
  expect(await sent()).toHaveLength(2);
});

test("labels, names and errors are only ever text, and words can be replaced", async () => {
  const markup = "<img src=x>{name}";
  await open({
    before: `bar.words = { paused: "Pausiert", by: "von {name}", "error.quota": "Keine mehr" };
      bar.names = new Map([["ann", "${markup}"]]);`,
  });
  await tell({ markers: [{ label: markup, ...at(5) }], nearestMarker: markup });
  await press("Tapes", { tapes: [{ ...TAPES[0], name: markup }] });
  await press("Resume", { error: { code: "quota", message: "None left." } });
  expect(await shown()).toContain(`Keine mehr PAUSIERT von ${markup}`);
  await emit(MESSAGE.error, { code: "store_failed", message: markup });
  await page.clock.runFor(60_000);
  expect(await page.getByRole("alert").innerText()).toBe(markup);
  expect(await page.locator("img").count()).toBe(0);
  await button("Dismiss").click();
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("a remote set before the upgrade is used, and a second import is harmless", async () => {
  const early = { status: PAUSED, statusAgeMs: 0, connected: true };
  await open({
    before: `bar.remote = { ...${JSON.stringify(early)}, can: () => false, on: () => () => {} };`,
  });
  expect(await shown()).toContain("PAUSED by Ann");
  await page.addScriptTag({ content: script });
  await page.evaluate("bar.remote = remote; bar.remove(); document.body.append(bar)");
  await tell(RECORDING);
  expect(await shown()).toContain("REC 1:30");
  await page.evaluate("remote.close()");
  expect(await page.getByRole("region").count()).toBe(0);
});

/** Nothing sticks out of the panel, and axe finds nothing. DOOVER_SHOTS names a folder for pictures. */
async function check(name: string) {
  const { width } = page.viewportSize()!;
  if (process.env.DOOVER_SHOTS) {
    await page.screenshot({ path: join(process.env.DOOVER_SHOTS, `${width}-${name}.png`) });
  }
  const outside = await page.locator(".panel").evaluate((panel) => {
    const { left, right } = panel.getBoundingClientRect();
    return [panel, ...panel.querySelectorAll("*")]
      .filter((node) => node.checkVisibility())
      .filter((node) => {
        const box = node.getBoundingClientRect();
        return box.left < Math.max(left, 0) || box.right > Math.min(right, innerWidth);
      })
      .map((node) => node.className);
  });
  expect(outside, name).toEqual([]);
  await page.clock.resume();
  await page.evaluate(axe.source);
  const report = await page.evaluate<axe.AxeResults>(`axe.run(bar)`);
  await page.clock.pauseAt((await page.evaluate<number>("Date.now()")) + 1000);
  const found = report.violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
  expect(found, name).toEqual([]);
}

test.each([360, 640, 1000])("every state fits %i px and passes axe", async (width) => {
  await open({ width, hasTouch: width === 360 });
  const long = "W".repeat(120);
  const barrier = { label: "payout", ...at(400) };
  const states: [string, object, (readonly string[])?, object?][] = [
    ["recording", RECORDING],
    ["paused", {}],
    ["scrubbing", { ...SCRUBBING, take: 2, barrier }],
    ["watching", SCRUBBING, []],
    ["countdown", { resumeInMs: 3000 }, []],
    ["vote", { ...SCRUBBING, vote: VOTE, pauseEndsInMs: 40_000 }, PLAYER, { pausesLeft: 1 }],
    ["ready", { ready: { ready: ["ann"], waiting: ["me"] } }, COMMAND_NAMES],
    ["review", { state: "reviewing", ...at(500), loading: true }],
    ["ended", { state: "ended" }],
    ["long", { pausedBy: long, nearestMarker: long, barrier: { ...barrier, label: long } }],
  ];
  for (const [name, ...message] of states) {
    await tell(...message);
    if (name === "long") await emit(MESSAGE.error, { code: "store_failed", message: long });
    await check(name);
  }
});
