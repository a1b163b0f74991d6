import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { compileFunction } from "node:vm";
import Matter from "matter-js";
import { matter } from "doover/engines";
import { verifyRewind } from "doover/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import * as rooms from "./rooms/hiding.js";
import { tagged } from "./tags.js";

const quick = { ticks: 20, rewinds: 2 };
const drive = ({ clients }) => clients[1].send("act");
const at = (tag: string) => `hiding.ts:${tagged(tag).line}`;

describe("W6: a variable that makes a difference is a problem, with its declaration", () => {
  test.each<[string, any, string, string, object, object?]>([
    ["of one player's closure", rooms.PerPlayer, "ammo", "closure", tagged("ammo"), { drive }],
    ["that only a handler sees", rooms.InHandler, "seen", "closure", tagged("seen"), { drive }],
    ["that each step empties", rooms.Queued, "queue", "closure", tagged("queue"), { drive }],
    ["that only a listener sees", rooms.InListener, "heard", "closure", tagged("heard")],
    ["that is set for one tick", rooms.Blink, "armed", "closure", tagged("armed"), { rewinds: 1 }],
    ["that is read much later", rooms.Tally, "kills", "closure", tagged("kills"), { ticks: 200 }],
    ["that is imported", rooms.Imported, "totals", "module", tagged("totals", "scores.ts")],
    ["of another module", rooms.Serials, "serial", "module", tagged("serial", "scores.ts")],
    ["that is static", rooms.Statics, "Bullet.made", "static", tagged("made")],
    ["that is #private", rooms.Privates, "#heat", "private", tagged("heat")],
    ["that is a WeakMap", rooms.Weak, "ages", "module", tagged("ages")],
  ])("one %s", async (_, RoomClass, name, kind, place, options) => {
    const report = await verifyRewind(RoomClass, { ...quick, ...options });
    expect(report.variables).toEqual([{ name, kind, ...place, madeDifference: true }]);
    expect(report.problems).toEqual([expect.stringContaining(`\`${name}\` (test/server/testing/`)]);
    expect([report.ok, report.warnings]).toEqual([false, []]);
  });
});

test("an accumulator is caught by uneven steps, and a counter beside it is only a warning", async () => {
  const { problems, warnings } = await verifyRewind(rooms.Accumulator, quick);
  expect(problems).toEqual([
    expect.stringMatching(`\`spare\` .*${at("spare")}.*field of the room`),
  ]);
  expect(warnings).toEqual([expect.stringMatching(`\`frames\` .*${at("frames")}`)]);
  expect(await verifyRewind(rooms.MendedAccumulator, quick)).toMatchObject({
    ok: true,
    warnings: [],
  });
});

test("uneven steps are whole milliseconds, and add up to the time that was asked for", async () => {
  const deltas = new Map<number, number>();
  class Timed extends rooms.Base {
    onCreate() {
      this.setSimulationInterval((ms) =>
        this.doover.external("step", () => void deltas.set(this.clock.elapsedTime, ms)),
      );
    }
  }
  await verifyRewind(Timed, { ...quick, tickMs: 30 });
  const all = [...deltas.values()];
  expect([all.length, all.every(Number.isInteger), new Set(all).size > 5]).toEqual([
    20,
    true,
    true,
  ]);
  expect(Math.abs(all.reduce((a, b) => a + b) - 20 * 30)).toBeLessThan(15);
});

test("a variable that changes only when someone joins is a warning", async () => {
  const { ok, variables } = await verifyRewind(rooms.CountsJoins, quick);
  expect([ok, variables]).toEqual([
    true,
    [{ name: "joins", kind: "module", ...tagged("joins"), madeDifference: false }],
  ]);
});

test("what the world or a slice rewinds is no finding", async () => {
  const report = await verifyRewind(rooms.Covered, quick);
  expect(report).toMatchObject({ problems: [], warnings: [], variables: [], recommended: [] });
});

test("one run names every cause, and plays to the end", async () => {
  const { problems, ticks, recommended } = await verifyRewind(rooms.Several, {
    ticks: 60,
    rewinds: 6,
  });
  expect(problems.map((problem) => /hiding\.ts:\d+/.exec(problem)[0]).sort()).toEqual(
    ["early", "late", "chance"].map(at).sort(),
  );
  expect([ticks, recommended.map(({ option }) => option)]).toEqual([60, ["captureGlobals"]]);
});

test("an excluded field that matters is named, and `exclude` is not the advice", async () => {
  const { problems } = await verifyRewind(rooms.Excluded, quick);
  expect(problems).toEqual([expect.stringMatching(/excluded field `cache`.*out of `exclude`/)]);
});

test("a difference that no variable accounts for says so, and blames none", async () => {
  const { problems, variables } = await verifyRewind(rooms.Generating, quick);
  expect([problems, variables]).toEqual([[expect.stringMatching(/No variable.*generator/)], []]);
  expect(problems[0]).not.toContain("captureGlobals");
});

test("a library with a helper is one problem that gives the line to add, and none once it is added", async () => {
  class Falling extends rooms.Base {
    engine = Matter.Engine.create();

    update() {
      Matter.Composite.add(this.engine.world, Matter.Bodies.circle(Math.random() * 500, 0, 5));
      Matter.Engine.update(this.engine, 16);
    }
  }
  class Helped extends Falling {
    onCreate() {
      matter(this.doover, Matter, this.engine);
      super.onCreate();
    }
  }
  const few = { ticks: 6, rewinds: 2 };
  const { problems, warnings } = await verifyRewind(Falling, few);
  expect([problems, warnings]).toEqual([
    [expect.stringContaining("`matter(doover, Matter, engine)`")],
    [],
  ]);
  expect(await verifyRewind(Helped, few)).toMatchObject({ problems: [], warnings: [] });
});

test("the variables of any other library are named with it, and cost one warning if harmless", async () => {
  const folder = join(mkdtempSync(join(tmpdir(), "doover-library-")), "node_modules", "dice");
  onTestFinished(() => rmSync(join(folder, "../.."), { recursive: true }));
  mkdirSync(folder, { recursive: true });
  const source = [
    "let seed = 1;",
    "let calls = 0, last = 0;",
    "exports.roll = () => (calls++, (last = seed = (seed * 75) % 65537));",
  ];
  writeFileSync(join(folder, "index.js"), source.join("\n"));
  const dice = createRequire(import.meta.url)(folder);
  class Rolling extends rooms.Base {
    update() {
      this.value = dice.roll();
    }
  }
  const { problems, warnings } = await verifyRewind(Rolling, quick);
  expect(problems).toEqual([
    expect.stringMatching(/^In dice, the variable `seed` .*index\.js:1\)/),
  ]);
  expect(warnings).toEqual([expect.stringMatching(/^dice .*`calls`.*`last`/)]);
});

test("a room that was compiled with no source map is placed by the text of its file", async () => {
  const file = join(mkdtempSync(join(tmpdir(), "doover-compiled-")), "counter.ts");
  onTestFinished(() => rmSync(join(file, ".."), { recursive: true }));
  writeFileSync(file, "// Counts.\n\nlet count: number = 0;\nexport const next = () => ++count;\n");
  const next = compileFunction("let count=0;return()=>++count", [], { filename: file })();
  class Counting extends rooms.Base {
    update() {
      this.value = next();
    }
  }
  expect((await verifyRewind(Counting, quick)).variables).toMatchObject([
    { name: "count", file, line: 3 },
  ]);
});

describe("ids from crypto", () => {
  test.each<[string, any, string, string]>([
    ["randomBytes", rooms.Bytes, "bytes", "doover.external("],
    ["nanoid", rooms.Nano, "nano", "doover.external("],
    ["a copy of randomUUID", rooms.KeptUuid, "kept", "Call it as `crypto.randomUUID()`"],
  ])(
    "%s is named by its line, without advice to set what is set",
    async (_, RoomClass, tag, fix) => {
      const { problems, warnings, escapes, recommended } = await verifyRewind(RoomClass, quick);
      expect(escapes).toMatchObject([tagged(tag)]);
      expect(problems).toEqual([expect.stringContaining(at(tag))]);
      expect(problems[0]).toContain(fix);
      expect([problems[0].includes("captureGlobals"), warnings, recommended]).toEqual([
        false,
        [],
        [],
      ]);
    },
  );

  test("randomUUID needs captureGlobals, and any other passes in `external`", async () => {
    const { problems } = await verifyRewind(rooms.UncapturedUuid, quick);
    expect(problems).toEqual([expect.stringMatching(`${at("uuid")}.*captureGlobals: true`)]);
    const wrapped = await verifyRewind(rooms.WrappedNano, quick);
    expect(wrapped).toMatchObject({ problems: [], warnings: [], escapes: [] });
  });
});

test("a field that is initialized from the real clock is named, unless onCreate sets it again", async () => {
  const { problems } = await verifyRewind(rooms.Since, quick);
  expect(problems).toEqual([
    expect.stringMatching(`${at("since")}.*\`since\`.*in \`onCreate\`\\.$`),
  ]);
  expect(await verifyRewind(rooms.SinceCreated, quick)).toMatchObject({
    problems: [],
    warnings: [],
  });
});

test.each([
  ["its value differs", (room, key, n) => (room.bag[key].count = n), "bag[Symbol(secret)].count"],
  [
    "it is missing",
    (room, key, n) => n > 1 && (room.bag[Symbol.for("late")] = 1),
    "bag[Symbol(late)]",
  ],
])("a path through a symbol key names the symbol, where %s", async (_, change, path) => {
  const key = Symbol("secret");
  let steps = 0;
  class Keyed extends rooms.Base {
    bag = { [key]: { count: 0 } };

    update() {
      change(this, key, ++steps);
    }
  }
  expect((await verifyRewind(Keyed, { ticks: 3, rewinds: 1 })).difference.path).toBe(path);
});
