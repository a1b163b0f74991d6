import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { recordDemoMatch } from "../testing/demo-match.js";
import { record } from "../testing/recorded.js";
import { Coins } from "../testing/rooms/coins.js";
import { Maze } from "../testing/rooms/maze.js";
import { PerPlayer } from "../testing/rooms/hiding.js";
import { tagged } from "../testing/tags.js";
import { doover } from "./doover.js";

const ROOMS = "test/server/testing/rooms";
const dir = mkdtempSync(join(tmpdir(), "doover-replay-"));
afterAll(() => rmSync(dir, { recursive: true, force: true }));

function written(name: string, contents: Uint8Array | string) {
  writeFileSync(join(dir, name), contents);
  return join(dir, name);
}

function node(...args: string[]) {
  return new Promise<{ code: unknown; out: string; err: string }>((resolve) => {
    const env = { ...process.env, VITEST: "" };
    execFile(process.execPath, ["--import", "tsx", ...args], { env }, (error, out, err) =>
      resolve({ code: error?.code ?? 0, out, err }),
    );
  });
}

const fresh = (...args: string[]) => node("server/cli/main.ts", ...args);
const linesOf = (out: string) =>
  out
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

const { bytes } = await record(Coins, async (match) => {
  const player = await match.join();
  for (const id of ["a", "b"]) {
    await match.run(10);
    player.send("take", id);
  }
  await match.run(10);
  expect(() => player.send("take", "b")).toThrow();
  await match.run(10);
});
const coins = written("coins.tape", bytes);

describe("doover replay", () => {
  test("a five-minute demo match with two do-overs, a reconnection and a long pause replays exactly in a fresh process", async () => {
    const { bytes, tape } = await recordDemoMatch();
    expect(tape.info.takes).toHaveLength(3);
    expect(tape.info.durationMs).toBeGreaterThan(299_900);
    const file = written("demo.tape", bytes);
    const { code, out, err } = await fresh("replay", file, "--room", `${ROOMS}/long-arena.ts`);
    expect([code, err]).toEqual([0, ""]);
    const [{ replay, snapshot }] = linesOf(out);
    const { headTick } = tape.info;
    expect(replay).toMatchObject({ divergedAt: null, endMatches: true, checked: headTick });
    expect(snapshot.state).toEqual(await tape.stateAt(headTick));
  }, 180_000);

  test("it exits with 1 when the game throws", async () => {
    const { code, out, err } = await fresh("replay", coins, "--room", `${ROOMS}/coins.ts#Coins`);
    expect([code, linesOf(out)[0].replay.reproduced]).toEqual([1, true]);
    expect(err).toContain("The game threw at tick 31: TypeError");
  });

  test("a path that is never found gets a warning with the near ones", async () => {
    const room = `${ROOMS}/coins.ts#FixedCoins`;
    const { out, err } = await fresh("replay", coins, "--room", room, "--snapshot", "scor,score");
    expect(linesOf(out)[0].snapshot).toEqual({ scor: null, score: 2 });
    expect(err.trim()).toBe("No field scor. Near it: score.");
  });

  test("it prints chosen paths and events every so many ticks, and fails on a difference if strict", async () => {
    const { code, out, err } = await fresh(
      ...["replay", coins, "--room", `${ROOMS}/coins.ts#GenerousCoins`, "--strict"],
      ...[
        "--every",
        "12",
        "--until",
        "30",
        "--snapshot",
        "score, coins.b.worth",
        "--events",
        "coin",
      ],
    );
    const coin = (tick, id) => [{ tick, name: "coin", data: { id } }];
    expect(linesOf(out).map(({ replay, snapshot }) => [replay.frames, snapshot])).toEqual([
      [12, { score: 1, "coins.b.worth": 1, events: coin(11, "a") }],
      [24, { score: 3, "coins.b.worth": null, events: coin(21, "b") }],
      [30, { score: 3, "coins.b.worth": null, events: [] }],
    ]);
    expect([code, err]).toEqual([1, expect.stringContaining("tick 21: state.score was 2")]);
  });

  test("it takes JavaScript, keeps the game's logging off its output, and does not wait for its timers", async () => {
    const source = JSON.stringify(new URL("../testing/rooms/coins.ts", import.meta.url).href);
    const room = written(
      "room.mjs",
      `import { FixedCoins } from ${source};
       console.log("loading"); setInterval(() => {}, 1000);
       export default class extends FixedCoins {}`,
    );
    const { code, out, err } = await fresh("replay", coins, "--room", room, "--strict");
    expect([code, linesOf(out)[0].snapshot.state.score, err]).toEqual([0, 2, "loading\n"]);
  });

  test("a difference that holds a large graph is printed in a few lines", async () => {
    const file = written(
      "maze.tape",
      (await record(Maze, (match) => match.join().then(() => match.run(3)))).bytes,
    );
    const { out } = await fresh("replay", file, "--room", `${ROOMS}/maze.ts#LostMaze`);
    const { divergence, endDiff } = linesOf(out)[0].replay;
    expect(endDiff[1]).toMatchObject({
      path: "walkers[0].cell",
      recorded: expect.stringContaining("neighbours"),
      replayed: null,
    });
    expect(divergence).toMatchObject({ path: "goal", recorded: { x: 1, y: [2] } });
    expect(out.length).toBeLessThan(4000);
  });

  test("wrong usage says what to do", async () => {
    const none = written("none.mjs", "export const x = 1;");
    const problem = async (...args: string[]) => {
      const { code, err } = await doover(["replay", coins, ...args]);
      return `${code} ${err}`;
    };
    expect(await problem()).toMatch(/^2 .*--room/);
    expect(await problem("--room", "nowhere.ts")).toMatch(/^2 .*no file "nowhere.ts"/);
    expect(await problem("--room", none)).toMatch(/^2 .*exports no room class/);
    expect(await problem("--room", none, "--every", "0")).toMatch(/^2 .*1 or more/);
    expect((await fresh("check", `${ROOMS}/coins.ts`)).err).toMatch(
      /Name one of Coins, FixedCoins/,
    );
  });
});

describe("doover check", () => {
  const check = (name: string, ...args: string[]) =>
    fresh("check", `${ROOMS}/planted.ts#${name}`, "--ticks", "30", ...args);

  test("W5: it fails on a shared object that changes, and lists what is and is not journaled", async () => {
    const { code, out } = await check("Sharing");
    expect(code).toBe(1);
    expect(out).toMatch(
      /^Journaled:\n {2}state +Tally\n {2}bank +Object\n {2}levels +Array +2 objects/,
    );
    expect(out).toMatch(/Not journaled:\n {2}loading +Promise +built-in/);
    expect(out).toMatch(/has 1 problem.*\n {2}bank is shared between rooms/);
    const fixed = await check("ExcludedSharing", "--json");
    expect(fixed.code).toBe(0);
    expect(JSON.parse(fixed.out).skipped).toContainEqual({
      path: "bank",
      type: "",
      reason: "excluded",
    });
  });

  test("T3: it names the line of the TypeScript source that escapes the match", async () => {
    const lines = readFileSync(`${ROOMS}/planted.ts`, "utf8").split("\n");
    const line = lines.findIndex((text) => text.endsWith("// random")) + 1;
    const { code, out } = await check("Chance");
    expect([code, out]).toEqual([
      1,
      expect.stringContaining(`${ROOMS}/planted.ts:${line}  Math.random`),
    ]);
  });

  test("--tape plays a real match, and the output ends with the cost and the options to paste", async () => {
    const { bytes } = await record(PerPlayer, async (match) => {
      const player = await match.join();
      for (let i = 0; i < 4; i++) await match.run(2).then(() => player.send("act"));
      await match.run(2);
    });
    const { code, out } = await fresh(
      "check",
      `${ROOMS}/hiding.ts#PerPlayer`,
      "--tape",
      written("guns.tape", bytes),
    );
    expect([code, out]).toEqual([
      1,
      expect.stringContaining(`\`ammo\` (${ROOMS}/hiding.ts:${tagged("ammo").line})`),
    ]);
    expect(out).not.toContain("sent nothing");
    expect(out).toMatch(
      /the game +[\d.]+ ms.*\n +recording \d+ objects +[\d.]+ ms.*\nNo further option.*\n$/,
    );
    expect((await check("Chance")).out).toMatch(
      /\n {2}captureGlobals: true, +\/\/ the game calls Math.random\n$/,
    );
  });

  test("it names the variables of CommonJS modules, as written and as compiled from TypeScript", async () => {
    const { out } = await fresh(
      "check",
      `${ROOMS}/common/room.mts`,
      "--ticks",
      "20",
      "--rewinds",
      "2",
      "--json",
    );
    const found = (name: string, kind: string, file: string) => ({
      name,
      kind,
      ...tagged(name, `common/${file}`),
      madeDifference: true,
    });
    expect(JSON.parse(out).variables.sort((a, b) => a.name.localeCompare(b.name))).toEqual([
      found("laps", "module", "counters.cjs"),
      found("spare", "closure", "rules.ts"),
      found("stats", "module", "counters.cjs"),
      found("wave", "module", "rules.ts"),
    ]);
  });

  test("it plays the clients with --drive", async () => {
    const drive = written(
      "bots.mjs",
      `export default ({ clients }) => clients[0].send("take", "a");`,
    );
    const { code, out } = await fresh("check", `${ROOMS}/coins.ts#Coins`, "--drive", drive);
    expect([code, out]).toEqual([1, expect.stringContaining("The game threw at tick 2")]);
  });
});

test("doover/testing loads without vitest or Colyseus", async () => {
  const hook = `export const resolve = (name, context, next) => {
    if (/^(vitest|@colyseus)/.test(name)) throw new Error("imported " + name);
    return next(name, context);
  };`;
  const script = written(
    "load.mjs",
    `import { register } from "node:module";
     register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
     const { replay, InputRecorder } = await import(${JSON.stringify(new URL("../../../server/testing/index.ts", import.meta.url).href)});
     try { replay(); } catch (error) { console.log(new InputRecorder().state, error.code); }`,
  );
  expect(await node(script)).toEqual({ code: 0, out: "idle unsupported\n", err: "" });
});
