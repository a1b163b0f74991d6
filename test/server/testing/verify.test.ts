import { readFileSync } from "node:fs";
import { Room, definePlugins } from "@colyseus/core";
import { DoOver } from "doover/colyseus";
import { verifyRewind } from "doover/testing";
import { expect, test } from "vitest";
import { Arena } from "../../../server/demo/arena.js";
import { CardGame, Predicted, Shooter } from "../colyseus/styles.js";
import { Coins } from "./rooms/coins.js";
import * as planted from "./rooms/planted.js";

const quick = { ticks: 60, rewinds: 6 };
const file = new URL("rooms/planted.ts", import.meta.url).pathname;
const lines = readFileSync(file, "utf8").split("\n");
const lineOf = (tag: string) => lines.findIndex((line) => line.endsWith(`// ${tag}`)) + 1;
const captured = (Base: any) =>
  class extends Base {
    plugins = definePlugins([new DoOver({ captureGlobals: true })]);
  } as any;

test.each([
  ["a closure variable", planted.Closure, planted.SlicedClosure],
  ["a #private field", planted.Private, planted.Public],
  ["an uncaptured Math.random", planted.Chance, planted.CapturedChance],
])("W6, T3: it catches %s, and passes once that is fixed", async (_, Broken, Fixed) => {
  const { ok, difference, problems } = await verifyRewind(Broken, quick);
  expect(ok).toBe(false);
  expect(difference).toMatchObject({ kind: "rerun", path: "state.value" });
  expect(difference.tick).toBe(difference.rewoundTo + 1);
  expect(difference.actual).not.toBe(difference.expected);
  expect(problems[0]).toContain(
    `state.value is ${difference.actual}, and was ${difference.expected}`,
  );
  expect(await verifyRewind(Fixed, quick)).toMatchObject({ ok: true, ...quick, escapes: [] });
});

test("T3: it names the line of each call that escapes, and none that is wrapped in outside", async () => {
  const [RealDate, random] = [Date, Math.random];
  const report = await verifyRewind(planted.Wall, quick);
  expect(report.escapes.map(({ call, file, line }) => [call, file, line])).toEqual([
    ["setInterval", file, lineOf("interval")],
    ["Date", file, lineOf("date")],
    ["performance.now", file, lineOf("performance")],
  ]);
  expect(report.difference.path).toBe("state.value");
  expect(report.problems[1]).toContain(`planted.ts:${lineOf("interval")}`);
  expect([Date, Math.random]).toEqual([RealDate, random]);
});

test("it catches a wrong claim that something is still", async () => {
  expect((await verifyRewind(planted.WrongStill, quick)).difference).toMatchObject({
    ...{ kind: "still", tick: 17, path: "map.tiles[0][1]", expected: 0, actual: 5 },
  });
  expect((await verifyRewind(planted.RightStill, quick)).problems).toEqual([]);
});

test.each<[string, any, any]>([
  [
    "a shooter",
    captured(Shooter),
    ({ clients, random }) =>
      clients.forEach((client) => client.send(random() < 0.5 ? "fire" : "steer", random() * 6)),
  ],
  [
    "a card game",
    captured(CardGame),
    ({ clients, tick }) =>
      tick % 9 < 2 && clients[tick % 2].send("play", Math.floor(Math.random() * 3)),
  ],
  [
    "a predicted game with a reconnection",
    Predicted,
    async ({ clients, tick, random, join }) => {
      if (tick === 100) await clients[0].drop();
      if (tick === 150) await clients[0].reconnect();
      if (tick === 200) await join();
      for (const client of clients) client.input({ push: Math.floor(random() * 3) - 1 });
    },
  ],
  [
    "the demo",
    Arena,
    ({ clients, random }) => clients[0].send("input", { x: random() * 2 - 1, fire: true }),
  ],
])("%s runs the same after 15 rewinds", async (_, RoomClass, drive) => {
  const report = await verifyRewind(RoomClass, { ticks: 300, rewinds: 15, drive });
  expect(report).toMatchObject({ problems: [], ticks: 300, rewinds: 15, escapes: [] });
});

test("the outside world is asked once for each call, and `replaying` is set", async () => {
  let asked = 0;
  class Shop extends Room {
    paid = 0;
    messages = {
      buy: async () => {
        expect(this.plugins.doover.replaying).toBe(true);
        const price = () => new Promise<number>((done) => setImmediate(done, ++asked));
        this.paid += await this.plugins.doover.external("price", price);
      },
    };
  }
  const drive = ({ clients }) => clients[0].send("buy");
  expect((await verifyRewind(Shop, { ...quick, drive })).problems).toEqual([]);
  expect(asked).toBe(60);
});

test("an exception in the game is a problem, with its tick", async () => {
  const drive = ({ clients, tick }) => tick >= 4 && clients[0].send("take", "a");
  const { ok, threw } = await verifyRewind(Coins, { ...quick, drive });
  expect([ok, threw.tick, threw.name]).toEqual([false, 5, "TypeError"]);
});

test("a run with nowhere to rewind to is not a pass", async () => {
  const report = await verifyRewind(planted.Private, { ticks: 5, drive: ({ join }) => join() });
  expect([report.ok, report.rewinds]).toEqual([false, 0]);
});

test("bad options and classes are refused by name", async () => {
  await expect(verifyRewind(Coins, { tick: 5 } as any)).rejects.toThrow('Did you mean "ticks"?');
  await expect(verifyRewind(Coins, { ticks: 0 })).rejects.toThrow('"ticks" cannot be 0');
  await expect(verifyRewind(Map as any)).rejects.toThrow("extends Room, not Map");
});
