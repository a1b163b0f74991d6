import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Writable } from "node:stream";
import { FileTapeStore, Recording } from "doover";
import { openTape } from "doover/tape";
import { expect, onTestFinished, test } from "vitest";
import { runCli } from "../../server/cli/program.js";
import { noteOf } from "../../shared/playback/messages.js";
import { pack } from "../../shared/tape/pack.js";
import { roomRoot, schema } from "../shared/playback/cards.js";
import { event, record, type Script } from "../shared/playback/tapes.js";
import {
  button,
  dir,
  expectAccessible,
  item,
  keys,
  page,
  panel,
  slider,
  spot,
  tab,
  text,
  tick,
  until,
  useViewer,
  viewer,
  visit,
} from "./viewer-page.js";

const save = async (id: string, script: Omit<Script, "root"> & { root?: object; world?: object }) =>
  writeFile(join(dir, `${id}.tape`), await record({ root: { world: script.world }, ...script }));

useViewer(async () => undefined);

const goTo = async (wanted: number) => {
  await slider().fill(String(wanted));
  await until(tick).toBe(wanted);
};
const line = async () => (await page.locator(".plot path").getAttribute("d"))!;
const picture = () => page.locator("canvas").getAttribute("aria-label");
const [FIRST_KIND, SECOND_KIND] = [
  [58, 104, 150],
  [168, 116, 48],
];

test("a plot follows a ship through its list, and ends when that ship is removed", async () => {
  const ships = [100, 200, 300, 400].map((fuel) => ({ fuel }));
  const step = (at: number) => {
    for (const ship of ships) ship.fuel--;
    if (at === 20) ships.shift();
    if (at === 50) ships.shift();
  };
  await save("ships", { ticks: 100, world: { ships }, step });
  await visit("tape=ships&tick=10");
  await item(/^1 /).click();
  await item(/^fuel 190/).click();
  await until(() => text(".plot")).toBe("ships[1].fuel: 151 to 200");
  expect(await line()).toMatch(/H1000$/);
  await goTo(30);
  await until(() => text(".reading")).toBe("170");
  await goTo(50);
  await until(() => text(".reading")).toBe("absent");
  await tab("Tick");
  await until(panel).toContain(
    "REMOVED (1) ships[0] {fuel: 151} CHANGED (2) ships[0].fuel 251 → 250",
  );
});

test("a long plot keeps a spike of one tick, and goes round a damaged record", async () => {
  const world = { heat: 5, noise: 0 };
  const step = (at: number) => {
    world.heat = at === 30_001 ? 999 : 5 + (at % 2);
    world.noise = Math.sin(at);
  };
  await save("long", { ticks: 36_000, world, step, deltaMs: () => 1000 / 60 });
  const bytes = await readFile(join(dir, "long.tape"));
  const hurt = (await openTape(bytes)).file.contents.entries.filter(
    ({ kind }) => kind === "segment",
  )[40];
  bytes[hurt.offset + hurt.size - 6] ^= 0xff;
  await writeFile(join(dir, "long-hurt.tape"), bytes);
  for (const [id, more, strokes] of [
    ["long", "", 1],
    ["long-hurt", ", without the ticks that are damaged", 2],
  ] as const) {
    await page?.context().close();
    await visit(`tape=${id}`);
    await item(/^heat/).click();
    await until(() => text(".plot")).toBe(`heat: 5 to 999${more}`);
    expect(await line()).toContain("V4.0");
    expect((await line()).match(/M/g)).toHaveLength(strokes);
  }
});

test("grids are drawn, from a typed array, a flat list or a list of rows", async () => {
  const level = { width: 12, height: 5, tiles: new Float32Array(60) };
  const board = [
    ["X", "", ""],
    ["", "O", ""],
    ["", "", ""],
  ];
  const world = {
    level,
    board,
    cells: Array.from({ length: 48 }, (_, i) => i % 3),
    scores: [3, 9, 4, 1, 0, 7, 8, 2, 6],
  };
  const step = (at: number) => (level.tiles[at === 1 ? 0 : 59] = at);
  await save("grids", { ticks: 2, world, step });
  await visit("tape=grids");
  await until(() => text(".legend")).toBe("▦ board 3 × 3");
  expect(await page.locator(".blank").isVisible()).toBe(false);
  await button("Set up").click();
  const grid = page.getByRole("combobox", { name: "Grid" });
  await until(() => grid.locator("option").allInnerTexts()).toEqual([
    "None",
    "board",
    "cells",
    "level.tiles",
  ]);
  await grid.selectOption("cells");
  await until(() => text(".legend")).toBe("▦ cells 8 × 6");
  await page.getByLabel("Columns").fill("16");
  await until(() => text(".legend")).toBe("▦ cells 16 × 3");
  await grid.selectOption("level.tiles");
  await until(() => text(".legend")).toBe("▦ level.tiles 12 × 5");
  expect(await spot(FIRST_KIND)).toBeNull();
  await goTo(2);
  const [first, last] = [(await spot(FIRST_KIND))!, (await spot(SECOND_KIND))!];
  expect((last.x - first.x) / (last.y - first.y)).toBeCloseTo(11 / 4, 1);
  await expectAccessible();
});

test("things that are rows are drawn once their coordinates are named", async () => {
  const fleets = [
    [7, 0, 10.5, 20],
    [8, 1, 40, 5.5],
    [9, 1, 25, 30],
  ];
  await save("rows", { ticks: 10, world: { fleets }, step: () => fleets[0][2]++ });
  await visit("tape=rows");
  await until(() => text(".blank")).toContain("name their coordinates under Set up");
  await button("Set up").click();
  await page.getByLabel("Coordinates").fill("fleets: id, owner, x");
  await keys("Enter");
  await until(() => text(".notices")).toContain("need an x, and a y or a z");
  await page.getByLabel("Coordinates").fill("fleets: id, owner, x, y");
  await keys("Enter");
  await until(() => text(".legend")).toBe("● fleets 3");
  expect(await text(".notices")).toBe("");
  await page.getByLabel("Follow").selectOption("fleets.8");
  await item(/^2 40/).waitFor();
});

test("a 3D picture keeps its axes when a player falls, names them, and lets them be chosen", async () => {
  const players = {
    ana: { x: 0, y: 1, z: 0 },
    bo: { x: 20, y: 1, z: 15 },
    cy: { x: 9, y: 2, z: 30 },
  };
  const step = (at: number) => at > 30 && (players.bo.y -= at);
  await save("fall", { ticks: 100, world: { players }, step });
  for (const start of [0, 100]) {
    await page?.context().close();
    await visit(`tape=fall&tick=${start}`);
    await until(picture).toContain("x across, z down");
    for (const at of [100, 50, 0]) {
      await goTo(at);
      expect(await picture()).toContain("x across, z down");
    }
  }
  await button("Set up").click();
  await page.getByRole("combobox", { name: "Axes" }).selectOption({ label: "x across, y down" });
  await goTo(10);
  await until(picture).toContain("x across, y down");
});

/** A match that is still being recorded into the viewer's folder. */
async function liveMatch() {
  const world = { ball: { x: 0, y: 0 } };
  const recording = new Recording({ world, store: new FileTapeStore(dir), resumeCountdownMs: 0 });
  const id = (await recording.arm()).tapeId!;
  onTestFinished(async () => void (await recording.stop().catch(() => undefined)));
  const play = async (ticks: number) => {
    for (let i = 0; i < ticks; i++) {
      world.ball.x++;
      if (world.ball.x % 10 === 0) recording.event("bounce");
      recording.capture(20);
    }
    // A marker sends the ticks before it on their way.
    const { headTick } = await recording.mark(`at ${world.ball.x}`);
    await until(() => recording.status().durableTick).toBe(headTick);
  };
  return { id, recording, play };
}

test("a tape that is still being written plays when it is opened as a file", async () => {
  await save("other", { ticks: 1, world: {} });
  const { id, play } = await liveMatch();
  for (let i = 0; i < 5; i++) await play(20);
  await visit("tape=other");
  const [chooser] = await Promise.all([
    page.waitForEvent("filechooser"),
    button("Open a file").click(),
  ]);
  await chooser.setFiles(join(dir, `${id}.tape`));
  await until(() => text(".name")).toBe(`${id}.tape`);
  await play(20);
  await button("Play").click();
  await until(tick).toBe(100);
  expect(await text(".notices")).toMatch(
    /^This tape is incomplete. It can be read up to tick 100\. Its match may still be going on\.$/,
  );
});

test("from the list, it follows the match as it grows, through a do-over, to its end", async () => {
  const { id, recording, play } = await liveMatch();
  await play(20);
  await visit(`tape=${id}`);
  await item(/^x 0/).click();
  await button("Play").click();
  await until(tick).toBe(20);
  await play(30);
  await until(tick).toBe(50);
  expect([await text(".badge"), await text(".notices")]).toEqual(["LIVE", ""]);
  await until(() => text(".plot")).toBe("ball.x: 0 to 50");
  for (const command of ["seek 35", "commit", "resume"]) await recording.run(command);
  await play(5);
  await until(tick).toBe(40);
  await button(/^Take 1, discarded/).waitFor();
  await play(20);
  await recording.stop();
  await recording.save("Final");
  await until(tick).toBe(60);
  await until(() => text(".badge")).toBe("");
  await tab("Events");
  await until(() => button(/bounce/).count()).toBe(6);
  expect(await text(".notices")).toBe("");
  expect(await page.locator(`[data-id="${id}"]`).textContent()).toMatch(
    /^Final0:01.2(?!.*incomplete)/,
  );
});

test("an event is shown and searched whole, and so are the room's messages", async () => {
  const data = {
    a: 1,
    b: 2,
    c: 3,
    d: 4,
    e: 5,
    f: 6,
    weapon: "railgun",
    log: [..."abcdefgh", "x".repeat(900), "needle"],
  };
  const sent = noteOf({
    tick: 2,
    type: "chat",
    payload: pack({ text: "good game" }, "It"),
    to: ["ana"],
  });
  const notes = [event("hit", 2, data), sent, event("miss", 3)];
  await save("talk", {
    ticks: 5,
    root: roomRoot({}),
    header: { kind: "room", messages: true },
    notes,
  });
  await visit("tape=talk&tick=2");
  await tab("Tick");
  await until(panel).toMatch(
    /weapon: "railgun".*"needle".* MESSAGES \(1\) chat to ana {text: "good game"}/,
  );
  await tab("Events");
  await button(/hit .*weapon: "railgun"/).waitFor();
  for (const [query, found] of [
    ["railgun", /hit/],
    ["NEEDLE", /hit/],
    ["ana good", /chat to ana/],
  ] as const) {
    await page.getByLabel("Search the events").fill(query);
    await until(() => page.locator(".feed button").allInnerTexts()).toEqual([
      expect.stringMatching(found),
    ]);
  }
  await button("Messages").click();
  await until(panel).toContain("Nothing matches.");
  await expectAccessible();
});

test("a search finds a player's field by their name, and shows a result far down its branch", async () => {
  const players = {
    k3Jx: { name: "Ana", stats: { health: 80 } },
    p9Qz: { name: "Bo", stats: { health: 55 } },
  };
  const crates = Array.from({ length: 3000 }, (_, i) => ({
    loot: { [i === 2750 ? "crown" : "coin"]: true },
  }));
  await save("search", { ticks: 1, world: { players, crates } });
  await visit("tape=search");
  const search = page.getByLabel("Search the state");
  await search.fill("ana health");
  await until(() => page.getByRole("treeitem").allInnerTexts()).toEqual([
    expect.stringMatching(/^Ana: players.k3Jx.stats.health\s+80/),
  ]);
  for (const [query, shown] of [
    ["crown", /^crown\s+true/],
    ["crates[150]", /^150/],
  ] as const) {
    await search.fill(query);
    await page.getByRole("treeitem").first().click();
    await until(() => page.locator(".tree .active").innerText()).toMatch(shown);
    const [tree, active] = await Promise.all(
      [".tree", ".tree .active"].map((it) => page.locator(it).boundingBox()),
    );
    expect(active!.y).toBeGreaterThanOrEqual(tree!.y);
    expect(active!.y).toBeLessThan(tree!.y + tree!.height);
  }
  await item(/^100 earlier/).click();
  await item(/^0 /).waitFor();
});

test("Back returns to the tape before, at its tick", async () => {
  for (const id of ["first", "second"]) await save(id, { ticks: 50, world: { id } });
  await visit("tape=first&tick=7");
  await page.locator('[data-id="second"]').click();
  await until(() => text(".name")).toBe("second");
  await goTo(30);
  await until(() => page.url()).toContain("tape=second&tick=30");
  await page.goBack();
  await until(async () => [await text(".name"), await tick()]).toEqual(["first", 7]);
  await page.goForward();
  await until(async () => [await text(".name"), await tick()]).toEqual(["second", 30]);
});

test("a link to a tick that is not there says so, and no notice outlives its cause", async () => {
  await save("short", { ticks: 50, world: {} });
  await visit("tape=short&tick=99999");
  const follow = (hash: string) => page.goto(`${viewer.url}#${hash}`);
  await until(() => text(".notices")).toBe(
    "There is no tick 99999: the ticks are 0 to 50. Showing tick 50 instead.",
  );
  await follow("tape=short&tick=abc");
  await until(() => text(".notices")).toMatch(
    /^The link's tick is "abc", which is no whole number/,
  );
  await follow("tape=nothing");
  await until(() => text(".notices")).toMatch(/^There is no tape "nothing"/);
  await follow("tape=short&tick=２０");
  await until(tick).toBe(20);
  expect(await text(".notices")).toBe("");
  await follow("tape=nothing");
  await until(() => text(".notices")).toContain("no tape");
  await button("Play").click();
  await until(() => text(".notices")).toBe("");
  // Play keeps rewriting the address, and must not overwrite a link that has just been followed.
  await page.evaluate(`location.hash = "tape=short&marker=nowhere";
    for (const end = performance.now() + 400; performance.now() < end; );`);
  await until(() => text(".notices")).toContain('No marker "nowhere"');
});

test("a damaged tape and its recovered copy can be told apart in the list", async () => {
  const world = { n: 0 };
  await save("final", {
    ticks: 600,
    world,
    step: () => world.n++,
    facts: [{ kind: "name", name: "Cup final" }],
  });
  const bytes = await readFile(join(dir, "final.tape"));
  const hurt = (await openTape(bytes)).file.contents.entries[2];
  bytes[hurt.offset + hurt.size - 6] ^= 0xff;
  await writeFile(join(dir, "final.tape"), bytes);
  const sink = new Writable({ write: (_chunk, _encoding, done) => done() });
  await runCli(["recover", join(dir, "final.tape"), "--out", join(dir, "mended.tape")], {
    stdout: sink,
    stderr: sink,
    env: {},
  });
  await visit("tape=final");
  for (const id of ["final", "mended"])
    await until(() => text(`[data-id="${id}"]`)).toMatch(new RegExp(`^Cup final .* ${id}.tape$`));
});

test("Unsynced holds in the Tick tab too, and a small change shows its digits", async () => {
  const state = schema("State", { health: 0 })({ health: 99.8701 });
  const root = roomRoot(state);
  const step = () => {
    state.health -= 0.0001;
    root.world.deck.pop();
  };
  await save("small", { ticks: 1, root, step, header: { kind: "room" } });
  await visit("tape=small&tick=1");
  await until(() => item(/^health/).innerText()).toMatch(
    /99.8699\d*\s+was 99.8701|99.87\s+was 99.8701/,
  );
  await button("Unsynced").click();
  await tab("Tick");
  await until(panel).toContain('REMOVED (1) deck[0] "SECRET-deck"');
  await button("Unsynced").click();
  await until(panel).not.toContain("deck");
  await expectAccessible();
});

test("the clock runs between the moves of a turn-based tape", async () => {
  const world = { move: 0 };
  await save("chess", { ticks: 2, world, step: () => world.move++, deltaMs: () => 600_000 });
  await visit("tape=chess");
  await button("Play").click();
  await until(() => text(".now")).not.toBe("0:00.0");
  expect(await tick()).toBe(0);
  await button("Step forward").click();
  await until(() => text(".now")).toBe("10:00.0");
});

test("a match that went on from a tape leads to that tape, at the tick", async () => {
  const world = { round: 0 };
  await save("semi", { ticks: 50, world, step: () => world.round++ });
  await save("rematch", {
    ticks: 5,
    world,
    step: () => world.round++,
    header: { parent: { id: "semi", tick: 30 } },
  });
  await visit("tape=rematch");
  await tab("Tape");
  await button("Open the tape that it was made from").click();
  await until(() => page.url()).toContain("#tape=semi&tick=30");
});
