import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import axe from "axe-core";
import type { Browser, Page } from "playwright-core";
import { build } from "vite";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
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
const MOVES = { previousTick: 1100, nextTick: 1300 };
const WARNING = {
  code: "not_covered",
  message: "The physics world in `world` is not rewound.",
  path: "world",
};
/** 35 markers: a lone one, then a crowd, with two on neighbouring ticks and two at the very end. */
const CROWD = [
  60,
  ...Array.from({ length: 30 }, (_, i) => 900 + i * 7),
  1500,
  1501,
  1809,
  1810,
].map((tick, i) => ({ label: `m${i}`, ...at(tick), ...(i === 12 && { by: "me" }) }));
const HOST = COMMAND_NAMES.filter((name) => !["propose", "vote", "ready"].includes(name));
const PLAYER = ["status", "pause", "propose", "vote", "ready"];

let browser: Browser;
/** What every page loads, and then the controls that only some do. */
let chunks: { fileName: string; code: string }[];
let script: string;
let loaded: string[];
let page: Page;
let faults: Error[];

beforeAll(async () => {
  const entry = fileURLToPath(new URL("bar-page.ts", import.meta.url));
  const built: any = await build({
    configFile: false,
    logLevel: "silent",
    build: { write: false, rolldownOptions: { input: entry } },
  });
  chunks = built.output;
  script = chunks[0].code;
  browser = await launchBrowser();
});
afterAll(() => browser.close());
afterEach(async () => {
  for (const context of browser.contexts()) await context.close();
  expect(faults ?? []).toEqual([]);
});

async function open({ width = 1000, height = 640, hasTouch = false, before = "" } = {}) {
  page = await browser.newPage({ viewport: { width, height }, hasTouch });
  faults = [];
  page.on("pageerror", (error) => faults.push(error));
  await page.clock.install({ time: 0 });
  await page.clock.pauseAt(60_000);
  const html = `<html lang="en"><meta charset="utf-8"><title>Game</title><body style="background:#2b3a55">
    <doover-bar></doover-bar><script>const bar = document.querySelector("doover-bar");
    bar.names = { ann: "Ann" }; ${before}</script><script type="module" src="/${chunks[0].fileName}"></script>`;
  loaded = [];
  await page.route("**", (route) => {
    const path = new URL(route.request().url()).pathname.slice(1);
    const chunk = chunks.find(({ fileName }) => fileName === path);
    if (!chunk) return route.fulfill({ contentType: "text/html", body: html });
    loaded.push(path);
    return route.fulfill({ contentType: "text/javascript", body: chunk.code });
  });
  await page.goto("http://127.0.0.1/");
}

const emit = (type: string, payload: unknown) =>
  page.evaluate(([t, p]) => (window as any).emit(t, p), [type, payload] as const);
const announce = (status: object = {}, can: readonly string[] = HOST, rest: object = {}) =>
  emit(MESSAGE.status, { status: { ...PAUSED, ...status }, you: "me", can, nowMs: 0, ...rest });
/** Lets the moment pass in which the bar takes a press for the second half of a double one. */
const settle = () => page.clock.runFor(500);
async function tell(status?: object, can: readonly string[] = HOST, rest?: object) {
  await announce(status, can, rest);
  if (can.includes("seek") || can.includes("propose")) await controlsLoaded();
  await settle();
}
const controlsLoaded = () => page.locator(".transport").waitFor({ state: "attached" });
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
  await settle();
  const { name: command, args } = parseCommand((await sent()).at(-1));
  return [command, ...args];
}

test("a player calls a referee with a reason, and whoever may dismiss the call reads it as text", async () => {
  await open();
  await tell(RECORDING, [...PLAYER, "call"]);
  await button("Call referee").click();
  await settle();
  await page.keyboard.type("<b>late</b> hit");
  const calls = [{ id: 7, by: "me", reason: "<b>late</b> hit", ...at(1200) }];
  expect(await press("Call", { status: { calls } })).toEqual(["call", "<b>late</b> hit"]);
  expect(await shown()).toContain("Referee called");
  expect(await page.getByLabel("What happened?").isVisible()).toBe(false);
  await tell({ ...RECORDING, calls: [{ ...calls[0], by: "ann" }] });
  expect(await shown()).toContain("Referee called at 1:00.0 by Ann <b>late</b> hit");
  expect(await button("Call referee").count()).toBe(0);
  expect(await press("Dismiss call")).toEqual(["dismiss", 7]);
});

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
  expect([loaded.length, chunks.length]).toEqual([1, 2]);
});

test("C7: time and countdowns run on between statuses", async () => {
  await open();
  await announce(RECORDING);
  await controlsLoaded();
  await page.clock.runFor(10_000);
  expect(await shown()).toContain("REC 1:40 Mark Pause");
  await announce({ resumeInMs: 3000 });
  await page.clock.runFor(1500);
  expect(await page.getByRole("status").textContent()).toBe("Resuming in 2");
  expect([await button("Pause").count(), await button("Resume").count()]).toEqual([1, 0]);
  await announce({ ...SCRUBBING, playing: true, speed: 2, pauseEndsInMs: 30_000 });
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
  expect(await press("To start")).toEqual(["seek", 0]);
  expect(await press("To end")).toEqual(["seek", 1810]);
  expect(await press("Undo move")).toEqual(["undo"]);
  expect(await press("Back 5 seconds")).toEqual(["back", 5]);
  expect(await press("Step back")).toEqual(["step", -1]);
  expect(await press("Step forward")).toEqual(["step", 1]);
  expect(await press("Mark")).toEqual(["mark", "Mark 4"]);
  await page.getByLabel("Marker label").fill(`"it's 1:30"`);
  expect(await press("Mark")).toEqual(["mark", `"it's 1:30"`]);
  expect(await press("Cancel", { status: PAUSED })).toEqual(["cancel"]);
  await button("End recording").click();
  await settle();
  expect(await press("End it", { status: { state: "ended" } })).toEqual(["stop"]);
  expect(await press("Discard", { status: { tapeId: "t2" } })).toEqual(["discard"]);
  await page.getByLabel("Tape name").fill("Final");
  expect(await press("Save", { status: { state: "idle" } })).toEqual(["save", "Final"]);
  expect(await press("Record")).toEqual(["arm"]);
});

test.each([
  ["Pause", RECORDING, PAUSED, "pause"],
  ["Cancel", SCRUBBING, PAUSED, "cancel"],
  ["Commit", SCRUBBING, PAUSED, "commit"],
  ["Resume", PAUSED, { resumeInMs: 3000 }, "resume"],
  ["Mark", PAUSED, PAUSED, "mark 'Mark 4'"],
  ["Play", SCRUBBING, { playing: true }, "play"],
])(
  "a double press on %s does one thing, however slow the answer",
  async (name, before, after, command) => {
    await open({ width: 360, hasTouch: true });
    for (const by of ["finger", "key"]) {
      await tell(before);
      const { x, y, width, height } = (await button(name).boundingBox())!;
      if (by === "key") await button(name).focus();
      const again = () =>
        by === "key"
          ? page.keyboard.press("Enter")
          : page.touchscreen.tap(x + width / 2, y + height / 2);
      await again();
      await page.clock.runFor(700);
      await again();
      await reply({ status: after });
      await page.clock.runFor(300);
      await again();
    }
    expect(await sent()).toEqual([command, command]);
  },
);

test("a tap meant for Pause does not resume a match that someone else has just paused", async () => {
  await open({ hasTouch: true });
  await tell(RECORDING);
  await announce();
  await button("Resume").tap({ force: true });
  expect(await sent()).toEqual([]);
});

test("ending the recording asks first", async () => {
  await open();
  await tell();
  await button("End recording").dblclick();
  await settle();
  await check("stop");
  await button("Keep recording").click();
  expect([await sent(), await button("End it").count()]).toEqual([[], 0]);
});

test("in a room with no loop the bar steps by moves, and a commit can be redone", async () => {
  await open();
  await tell({ ...RECORDING, moves: { previousTick: 1700, nextTick: null } });
  expect(await press("Undo move", { status: { ...SCRUBBING, moves: MOVES } })).toEqual(["undo"]);
  expect(await page.getByRole("button", { name: /^Step|seconds/ }).count()).toBe(0);
  const atFirst = { status: { moves: { ...MOVES, previousTick: null } } };
  expect(await press("Next move", atFirst)).toEqual(["seek", 1300]);
  expect(await button("Undo move").isDisabled()).toBe(true);
  await tell({ take: 2, redo: at(2400) });
  expect(await press("Redo to 2:00.0")).toEqual(["redo"]);
  await tell({ ...RECORDING, moves: MOVES }, PLAYER);
  await button("Do-over…").click();
  await settle();
  await button("Propose").click();
  expect((await sent()).at(-1)).toBe("propose undo");
});

test("a server from before undo, redo and name is offered none of them", async () => {
  await open();
  const can = HOST.filter((name) => !["undo", "redo", "name"].includes(name));
  await tell({ state: "ended" }, can);
  await page.getByLabel("Tape name").fill("Fin");
  await tell({ tapeId: "t2" }, can);
  await press("Tapes", { tapes: TAPES });
  expect(await page.getByRole("button", { name: /Undo|Redo|Rename|Save/ }).count()).toBe(0);
  await tell({ state: "ended", tapeId: "t2" }, can);
  expect(await press("Save")).toEqual(["save"]);
});

test("each of 35 crowded markers has a pin that leads to it, and a line in the menu", async () => {
  await open();
  await tell({ markers: CROWD });
  const centres = await page
    .locator(".pin")
    .evaluateAll((pins) =>
      pins
        .map((pin) => pin.getBoundingClientRect())
        .map(({ x, y, width }) => [x + width / 2, y + 8]),
    );
  for (const [x, y] of centres) {
    await page.mouse.click(x, y);
    await reply();
  }
  expect(await sent()).toEqual(CROWD.map(({ tick }) => `seek ${tick}`));
  expect(await page.locator(".pin.own").getAttribute("title")).toBe("★ m12 · 0:48.8");
  const menu = page.getByRole("combobox", { name: "Markers" });
  expect(await menu.locator("option").count()).toBe(35);
  await menu.selectOption({ label: "★ m12 · 0:48.8" });
  expect((await sent()).at(-1)).toBe("seek 977");
});

test("warnings are shown before a commit, even one that is pressed before the seek has landed", async () => {
  await open({ before: `bar.words = { "warning.shared": "Geteilt: {path}" };` });
  await tell(SCRUBBING);
  await button("To start").click();
  await button("Commit").click();
  await reply({
    status: { ...at(0), warnings: [WARNING, { code: "shared", message: "", path: "maps" }] },
  });
  await settle();
  expect(await page.locator(".warnings").innerText()).toBe(
    `A commit here will not put everything back:\n${WARNING.message}\nGeteilt: maps`,
  );
  expect(await page.getByRole("status").textContent()).toContain(WARNING.message);
  await press("Commit");
  expect(await sent()).toEqual(["seek 0", "commit"]);
});

test("a host whose controls fail to load is told, and can still resume", async () => {
  await open();
  await page.route(`**/${chunks[1].fileName}`, (route) => route.abort());
  await announce();
  expect(await page.getByRole("alert").innerText()).toContain("Reload the page");
  expect(await press("Resume")).toEqual(["resume"]);
});

test("a referee's scrub is shown as such, and a guest who becomes host is told", async () => {
  await open();
  await tell(RECORDING);
  await tell({ ...SCRUBBING, pausedBy: "me", referee: "ann" });
  expect(await shown()).toContain("REFEREE by Ann");
  expect([
    await page.getByRole("button").allInnerTexts(),
    await page.getByRole("slider").count(),
  ]).toEqual([["Mark"], 0]);
  await tell({ ...SCRUBBING, referee: "ann" }, HOST, { role: "referee" });
  expect(await button("Commit").count()).toBe(1);
  expect(await page.getByRole("alert").count()).toBe(0);
  await tell(RECORDING, []);
  await tell(RECORDING);
  expect(await page.getByRole("alert").innerText()).toBe("You now have the host's controls");
});

test("a dead link shows within 2 s, and a commit pressed meanwhile never lands", async () => {
  await open();
  await tell(SCRUBBING);
  await page.getByRole("slider").click();
  await button("Commit").click();
  await page.clock.runFor(2000);
  expect(await page.getByRole("alert").innerText()).toBe("No answer from the server. Waiting…");
  await button("Cancel").press("Enter");
  await page.getByRole("slider").press("Home");
  await reply();
  await settle();
  expect([await sent(), await page.getByRole("alert").count()]).toEqual([["seek 905"], 0]);
  await emit("drop", undefined);
  expect(await page.getByRole("alert").innerText()).toBe("Connection lost. Reconnecting…");
});

test("the name box waits for a host who is typing when the next match begins", async () => {
  await open({ before: `keys = []; addEventListener("keydown", (e) => keys.push(e.key));` });
  await tell({ state: "ended" });
  await page.getByLabel("Tape name").fill("cu");
  await tell({ state: "idle", tapeId: null });
  await tell({ ...RECORDING, tapeId: "t2", unnamedTapeId: "t1" });
  await page.keyboard.type("p final\n");
  await reply();
  await settle();
  expect(parseCommand((await sent())[0])).toEqual({ name: "name", args: ["t1", "cup final"] });
  expect([await page.getByLabel("Tape name").isVisible(), await page.evaluate("keys")]).toEqual([
    false,
    [],
  ]);
});

test("a listed tape can be renamed, and its discarded takes can be loaded", async () => {
  await open();
  await tell();
  const listed = { tapes: [{ ...TAPES[1], takeCount: 3 }] };
  await press("Tapes", listed);
  await check("takes");
  expect(await page.getByRole("button", { name: /Discarded/ }).count()).toBe(2);
  await press("Discarded take 2");
  expect(parseCommand((await sent()).at(-1))).toEqual(parseCommand("load b-2 take 2"));
  await button("Rename").click();
  await settle();
  await page.keyboard.type(" II");
  expect(await press("Save")).toEqual(["name", "b-2", "Grand final II"]);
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
  await settle();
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
  await settle();
  await check("propose");
  await page.getByLabel("Play again from").selectOption({ label: "Ann's goal · 1:10.0" });
  const voting = { status: { ...SCRUBBING, vote: VOTE } };
  expect(await press("Propose", voting)).toEqual(["propose", "Ann's goal"]);
  await page.clock.runFor(1500);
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
  await settle();
  await page.getByRole("slider").press("ArrowLeft");
  await reply({ status: { state: "scrubbing", ...at(1809), markers: [] } });
  await page.keyboard.press("Shift+ArrowLeft");
  await reply({ status: at(1789) });
  expect(await focused()).toBe("Match position");
  await button("Commit").press("Space");
  await reply({ status: PAUSED });
  expect(await focused()).toBe("Resume");
  await settle();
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

test("the game gets the keyboard back when play goes on, and on Escape", async () => {
  await open({
    before: `document.body.prepend((game = document.createElement("canvas"))); game.tabIndex = 0;
      keys = []; game.addEventListener("keydown", (e) => keys.push(e.key)); game.focus();`,
  });
  for (const goingOn of [RECORDING, { resumeInMs: 3000 }]) {
    await tell();
    await button("Resume").focus();
    await tell(goingOn);
    await page.keyboard.press("Space");
  }
  await tell();
  await page.getByLabel("Marker label").click();
  await page.getByRole("slider").press("Escape");
  await page.keyboard.press("w");
  expect([await sent(), await page.evaluate("keys")]).toEqual([[], [" ", " ", "w"]]);
});

test("the bar's pointer events stay in the bar, but the game hears the end of its own press", async () => {
  const types =
    "pointerdown pointerup mousedown mouseup click dblclick touchstart touchend wheel contextmenu";
  await open({
    hasTouch: true,
    before: `heard = []; for (const type of "${types}".split(" ")) addEventListener(type, () => heard.push(type));`,
  });
  await tell(SCRUBBING);
  await button("Step back").dblclick();
  await button("Step back").click({ button: "right" });
  await button("Step back").tap();
  await page.getByRole("slider").click();
  expect(await page.evaluate("heard")).toEqual([]);
  await page.mouse.move(5, 5);
  await page.mouse.down();
  await button("Commit").hover();
  await page.mouse.up();
  expect(await page.evaluate("heard")).toEqual(expect.arrayContaining(["pointerup", "mouseup"]));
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

  await page.evaluate(`import("/${chunks[0].fileName}?again").then(() => {})`);
  await page.evaluate("bar.remote = remote; bar.remove(); document.body.append(bar)");
  await announce(RECORDING);
  expect(await shown()).toContain("REC 1:30");
  await page.evaluate("remote.close()");
  expect(await page.getByRole("region").count()).toBe(0);
});

/** Nothing sticks out of the panel, and axe finds nothing. DOOVER_SHOTS names a folder for pictures. */
async function check(name: string) {
  const { width, height } = page.viewportSize()!;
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
  const main = await page.locator(".main").boundingBox();
  if (height === 360 && name !== "long")
    expect(main?.height ?? 0, name).toBeLessThan(height * 0.36);
  await page.clock.resume();
  await page.evaluate(axe.source);
  const report = await page.evaluate<axe.AxeResults>(`axe.run(bar)`);
  // It is refused if that moment has passed by the time that it arrives.
  const pause = async () => page.clock.pauseAt((await page.evaluate<number>("Date.now()")) + 1000);
  await vi.waitFor(pause, 30_000);
  const found = report.violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
  expect(found, name).toEqual([]);
}

const SIZES = [
  [360, 640],
  [640, 360],
  [700, 640],
  [1000, 640],
];

test.each(SIZES)("every state fits %i by %i px and passes axe", async (width, height) => {
  await open({ width, height, hasTouch: width < 700 });
  const long = "W".repeat(120);
  const barrier = { label: "payout", ...at(400) };
  const states: [string, object, (readonly string[])?, object?][] = [
    ["recording", RECORDING],
    ["paused", {}],
    ["scrubbing", { ...SCRUBBING, take: 2, barrier }],
    ["watching", SCRUBBING, []],
    ["redo", { take: 2, redo: at(2400) }],
    ["warnings", { ...SCRUBBING, warnings: [WARNING, WARNING], referee: "me", markers: CROWD }],
    ["moves", { ...SCRUBBING, moves: MOVES }],
    ["naming", { ...RECORDING, unnamedTapeId: "t0", moves: MOVES }],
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
