import { setInterval as every, setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Room } from "@colyseus/core";
import { DoOver } from "doover/colyseus";
import { verifyRewind } from "doover/testing";
import { describe, expect, test } from "vitest";
import { verify } from "../../../server/testing/verify.js";

const quick = { ticks: 12, rewinds: 2 };

abstract class Stepping extends Room {
  score = 0;

  onCreate() {
    this.setSimulationInterval(() => this.update());
  }

  abstract update(): void;
}

describe("the second room of `doover check`", () => {
  test("does not use up a variable before the check has seen it change", async () => {
    const coins = [1, 2, 3];
    class Coins extends Stepping {
      update() {
        this.score += coins.pop() ?? 0;
      }
    }
    const { problems } = await verify(Coins, quick, true);
    expect(problems).toEqual([expect.stringContaining("`coins`")]);
  });

  test.each([
    ["from the start", 0],
    ["only in mid-match", 4],
  ])("finds an object that the first has used up, and that rooms hold %s", async (_, from) => {
    const cards = [1, 2, 3];
    class Dealer extends Stepping {
      deck = from === 0 ? cards : undefined;

      update() {
        if (++this.score > from) this.deck?.pop();
        else if (this.score === from) this.deck = cards;
      }
    }
    const { ok, shared } = await verify(Dealer, quick, true);
    expect([ok, shared]).toEqual([false, ["deck"]]);
  });

  test("has nothing against a shared object that never changes", async () => {
    const rules = { points: 2 };
    class Ruled extends Stepping {
      rules = rules;

      update() {
        this.score += this.rules.points;
      }
    }
    expect((await verify(Ruled, quick, true)).problems).toEqual([]);
  });
});

test("a variable that ends the room early after a rewind is a problem", async () => {
  class Timed extends Room {
    onCreate() {
      let left = 26;
      this.setSimulationInterval(() => --left === 0 && void this.disconnect());
    }
  }
  const { problems } = await verifyRewind(Timed, { ...quick, rewinds: 1 });
  expect(problems).toEqual([expect.stringMatching(/`left`.*the room is 'closed', and was 'open'/)]);
});

test("a room that ends itself on time passes", async () => {
  class Timed extends Stepping {
    update() {
      if (++this.score === 10) void this.disconnect();
    }
  }
  expect(await verifyRewind(Timed, quick)).toMatchObject({ problems: [], ticks: 10 });
});

const delay = promisify(setTimeout);

test.each<[string, () => Promise<unknown>]>([
  ["setTimeout", () => sleep(3000, 0, { ref: false })],
  ["setInterval", () => every(3000, 0, { ref: false }).next()],
  ["promisify", () => delay(3000, 0, { ref: false })],
])("a sleep that no option captures is a problem, by %s", async (_, wait) => {
  class Respawns extends Stepping {
    doover = DoOver.attach(this, { captureGlobals: true });

    update() {
      if (++this.score === 2) void wait().then(() => (this.score = 0));
    }
  }
  const { problems } = await verifyRewind(Respawns, quick);
  expect(problems).toEqual([
    expect.stringMatching(/^timers\/promises at \S+false-passes.test.ts:\d+ .*`setTimeout`\.$/),
  ]);
});

test("looking at a variable runs no trap of the proxy in it", async () => {
  const refuse = () => {
    throw new Error("Not connected.");
  };
  const db: any = new Proxy({}, { get: () => () => {}, getOwnPropertyDescriptor: refuse });
  class Saving extends Stepping {
    update() {
      db.save(++this.score);
    }
  }
  expect((await verifyRewind(Saving, quick)).problems).toEqual([]);
});
