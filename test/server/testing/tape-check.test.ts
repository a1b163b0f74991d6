import { randomUUID } from "node:crypto";
import { Room } from "@colyseus/core";
import { DoOver } from "doover/colyseus";
import { verifyRewind } from "doover/testing";
import { expect, test } from "vitest";
import { recommendedBy } from "../../../server/testing/advice.js";
import { doOver, record } from "./recorded.js";
import { Base, InHandler, PerPlayer } from "./rooms/hiding.js";

const act = async (match) => {
  const players = [await match.join(), await match.join()];
  for (let i = 0; i < 6; i++) await match.run(3).then(() => players[i % 2].send("act"));
  await match.run(3);
};

test.each([
  ["with a loop", PerPlayer, "ammo"],
  ["with none", InHandler, "seen"],
])(
  "a tape drives a room %s to a fault that silent clients never reach",
  async (_, RoomClass: any, name) => {
    expect((await verifyRewind(RoomClass, { ticks: 10, rewinds: 2 })).ok).toBe(true);
    const { variables } = await verifyRewind(RoomClass, {
      tape: (await record(RoomClass, act)).bytes,
    });
    expect(variables).toMatchObject([{ name, madeDifference: true }]);
  },
);

let asked = 0;
let atEnd: unknown;

class Market extends Room {
  doover = DoOver.attach(this, { captureGlobals: true });
  wares = new Map<string, number>();
  sold: unknown[] = [];
  tax = 0;

  onCreate({ tax }) {
    this.tax = tax;
    this.setSimulationInterval((ms) => this.wares.set(randomUUID(), ms + Math.random()));
    this.onMessage("buy", async (client, id) => {
      const bonus = await this.doover.external("bonus", async () => ++asked);
      this.sold.push([client.sessionId, client.userData, this.wares.get(id) + bonus + this.tax]);
    });
  }

  onJoin(client, { name }) {
    client.userData = name;
  }

  onDispose() {
    atEnd = this.sold;
  }
}

const trade = async (match) => {
  const buy = async (player) => {
    await match.run(4, 13);
    player.send("buy", [...match.room.wares.keys()].at(-2));
    await match.run(4, 21);
  };
  const ann = await match.join({ name: "Ann" }, "ann");
  await buy(ann);
  const bob = await match.join({ name: "Bob" }, "bob");
  await buy(bob);
  await doOver(match, 2);
  await ann.leave();
  await buy(bob);
};

test("the check plays the tape's match: its options, players, steps, ids and answers", async () => {
  const { tape } = await record(Market, trade, {}, { tax: 100 });
  const recorded = atEnd;
  asked = 0;
  const report = await verifyRewind(Market, { tape, rewinds: 5 });
  expect(report).toMatchObject({ problems: [], ticks: tape.info.headTick, rewinds: 5 });
  expect([atEnd, asked]).toEqual([recorded, 0]);
  expect(atEnd).toHaveLength(3);
  expect((await verifyRewind(Market, { tape, ticks: 6 })).ticks).toBe(6);
});

test("a tape cannot be combined with other clients, and must hold inputs", async () => {
  const { tape } = await record(PerPlayer, act);
  await expect(verifyRewind(PerPlayer, { tape, drive() {} })).rejects.toThrow('Leave out "drive"');
  const bare = await record(PerPlayer, act, { recordInputs: false });
  await expect(verifyRewind(PerPlayer, { tape: bare.tape })).rejects.toThrow("has no inputs");
});

test("the report has the cost of a tick, and recommends what the game gave a reason for", async () => {
  class Closing extends Base {
    cells = Array.from({ length: 50 }, () => ({}));

    update() {
      if (this.clock.elapsedTime > 200) void this.lock();
    }
  }
  const { cost, recommended } = await verifyRewind(Closing, { ticks: 10, rewinds: 1 });
  expect(cost).toMatchObject({
    tickMs: 50,
    costliestPaths: expect.arrayContaining([
      expect.objectContaining({ path: "cells", objects: 51 }),
    ]),
  });
  expect([cost.gameMs > 0, cost.captureMs > 0]).toEqual([true, true]);
  expect(recommended).toMatchObject([{ option: "rewindListing", value: true }]);
});

test("restore points are recommended for a large, costly world that lacks them", () => {
  const advised = (cost, options = {}) =>
    recommendedBy({ findings: { escapes: [], cost: { tickMs: 16, ...cost } }, options } as any).map(
      ({ option }) => option,
    );
  expect(advised({ captureMs: 3, objects: 20_000 })).toEqual(["restorePointMs"]);
  expect(advised({ captureMs: 3, objects: 20_000 }, { restorePointMs: 500 })).toEqual([]);
  expect(advised({ captureMs: 1, objects: 20_000 })).toEqual([]);
  expect(advised({ captureMs: 3, objects: 20 })).toEqual([]);
});
