import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import * as timers from "node:timers";
import { Room } from "@colyseus/core";
import { DoOver } from "doover/colyseus";
import { replayRoom, verifyRewind } from "doover/testing";
import { describe, expect, test } from "vitest";
import { HeadlessRoom } from "../../../server/replay/headless/room.js";
import { doOver, record } from "./recorded.js";

const require = createRequire(import.meta.url);
const keptClear = globalThis.clearTimeout;

class Captured extends Room {
  doover = DoOver.attach(this, { captureGlobals: true });
}

async function replayed(RoomClass: any, tape: any) {
  const { result, room, dispose } = await replayRoom<any>(RoomClass, tape);
  await dispose();
  return { ...result, room };
}

describe.each([
  ["the global", () => crypto.randomUUID()],
  ["a named import", () => randomUUID()],
  ["require", () => require("node:crypto").randomUUID()],
])("crypto.randomUUID, by %s", (_, newId) => {
  class Ids extends Captured {
    ids: string[] = [];
    times: number[] = [];

    onCreate() {
      this.ids.push(newId());
      this.onMessage("id", () => this.ids.push(newId()));
      this.setSimulationInterval(() => {
        this.ids.push(newId());
        this.times.push(Date.now());
      }, 50);
    }

    onJoin() {
      this.ids.push(newId());
    }
  }

  test("gives the same ids in a replay, and new ones after a live do-over", async () => {
    let [discarded, kept] = [[], []];
    const { tape } = await record(Ids, async (match) => {
      const player = await match.join();
      await match.run(5);
      discarded = match.room.ids.slice(-2);
      await doOver(match, 2);
      player.send("id");
      await match.run(5);
      kept = [...match.room.ids];
    });
    expect(new Set([...kept, ...discarded]).size).toBe(13);
    const { divergence, endMatches, notes, room } = await replayed(Ids, tape);
    expect([divergence, endMatches, notes, room.ids]).toEqual([null, true, [], kept]);
  });

  test("gives the same ids when a check runs a tick again", async () => {
    const drive = ({ clients }) => clients[0].send("id");
    const report = await verifyRewind(Ids, { ticks: 20, rewinds: 4, drive });
    expect(report).toMatchObject({ problems: [], warnings: [], escapes: [], rewinds: 4 });
  });
});

class Dealer extends Captured {
  deck: string[] = [];

  onCreate() {
    for (let i = 0; i < 500; i++) this.deck.push(randomUUID());
    this.onMessage("draw", () => this.deck.push(randomUUID(), randomUUID()));
  }
}

const deal = async (match) => {
  const player = await match.join();
  for (let i = 0; i < 3; i++) await match.run(2).then(() => player.send("draw"));
};

test("ids replay in a room with no loop, and two matches with one seed share none", async () => {
  const decks = [];
  for (let i = 0; i < 2; i++) {
    const { divergence, room } = await replayed(Dealer, (await record(Dealer, deal)).tape);
    expect(divergence).toBeNull();
    decks.push(...room.deck);
  }
  expect(new Set(decks).size).toBe(2 * 506);
});

test("an id that is not on the tape is a new one, and the replay says so", async () => {
  const { tape } = await record(Dealer, deal, { redact: ['external["crypto.randomUUID"]'] });
  const { room, notes } = await replayed(Dealer, tape);
  expect(new Set(room.deck).size).toBe(506);
  expect(notes).toContainEqual(expect.stringContaining("a new one was made"));
});

test("an id that is made `outside` stays off the tape", async () => {
  class Tokens extends Captured {
    onJoin() {
      secret = this.doover.outside(() => randomUUID());
    }
  }
  let secret = "";
  const { tape } = await record(Tokens, (match) => match.join().then(() => match.run(2)));
  const names = [];
  for await (const { name } of tape.file.notes(0)) names.push(name);
  expect([secret.length, names.includes("join"), names.includes("answer")]).toEqual([
    36,
    true,
    false,
  ]);
});

describe("node:timers agrees with the captured globals", () => {
  const sets = {
    global: (...args) => (setTimeout as any)(...args),
    module: (...args) => (timers.setTimeout as any)(...args),
  };
  const clears = {
    global: (handle) => clearTimeout(handle),
    import: (handle) => timers.clearTimeout(handle),
    require: (handle) => require("node:timers").clearInterval(handle),
    "a copy from before the match": keptClear,
  };
  const cases = Object.keys(sets).flatMap((set) =>
    Object.keys(clears).map((clear) => [set, clear]),
  );

  test.each(cases)("set by the %s, cleared by %s", async (set, clear) => {
    class Timed extends Captured {
      fired: string[] = [];

      onCreate() {
        sets[set](() => this.fired.push("kept"), 60_000);
        clears[clear](sets[set](() => this.fired.push("cleared"), 60_000));
      }
    }
    const match = await HeadlessRoom.create(Timed, { doover: { save: "never" } });
    await match.run(2, 40_000);
    expect(match.room.fired).toEqual(["kept"]);
    await match.dispose();
    expect(timers.clearTimeout).toBe(keptClear);
  });
});

test("work that outlives its match is on the wall clock, while another match goes on", async () => {
  let wake: () => void, later: Promise<unknown>;
  class Lingering extends Captured {
    onCreate() {
      later = new Promise<void>((done) => (wake = done)).then(() => setTimeout(() => {}, 1));
    }
  }
  const other = await HeadlessRoom.create(Captured, { doover: { save: "never" } });
  await (await HeadlessRoom.create(Lingering, { doover: { save: "never" } })).dispose();
  wake();
  expect((await later).constructor.name).toBe("Timeout");
  await other.dispose();
});
