import { Room } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { MemoryTapeStore } from "doover";
import { openTape } from "doover/tape";
import { expect, test } from "vitest";
import { inflated } from "../../shared/playback/tapes.js";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";

import { has } from "../../support/version.js";

const create = useLiveRooms();

const NUMERIC = "number float32 float64 int8 uint8 int16 uint16 int32 uint32 int64 uint64".split(
  " ",
);
const NUMBERS = [
  7.431,
  -7.431,
  0.1,
  300,
  -300,
  70_000.5,
  2 ** 31,
  2 ** 40 + 0.5,
  -(2 ** 40),
  1e39,
  123_456.789,
  Infinity,
  -Infinity,
  -0,
];

const Secret = schema({ word: t.string() }, "Secret");
const Gauges = schema(
  {
    ...Object.fromEntries(NUMERIC.map((type) => [type, (t as any)[type]()])),
    lit: t.boolean(),
    aimed: t.boolean(),
    levels: t.array("uint8"),
    flags: t.map("boolean"),
  },
  "Gauges",
);

test("S17 a public copy and a killcam hold what a client decoded, and no more of a value", async () => {
  const store = new MemoryTapeStore();
  const game = await create(
    class extends Room {
      state: any = new Gauges();
      plugins = withDoOver({ store });
      turn = 0;
      onCreate() {
        this.setSimulationInterval(() => {
          const value = NUMBERS[this.turn++];
          for (const type of NUMERIC) this.state[type] = value;
          this.state.levels.push(value);
          this.state.lit = this.turn % 2 ? "carol" : "";
          // Older Schemas send an object in a boolean field in a way that their own decoder rejects.
          this.state.aimed = has.newest ? new Secret({ word: "carol" }) : "carol";
          this.state.flags.set(`k${this.turn}`, "carol");
        }, 50);
      }
    },
  );
  const player = await game.join();
  const decoded = [];
  for (let i = 0; i < NUMBERS.length; i++) {
    pass(50);
    await game.settle();
    decoded.push(player.room.state.toJSON());
  }
  expect(decoded[0]).toMatchObject({ uint8: 7, lit: true, aimed: true, levels: [7] });
  const clip = new Promise<any>((resolve) => player.remote.on("clip", resolve));
  await game.doover.killcam(game.room.clients[0]);
  const { tapeId } = await game.doover.save();
  const tape = await openTape(await store.open(tapeId));
  expect(await tape.stateAt(1)).toMatchObject({ uint8: 7.431, lit: "carol" });
  for (const bytes of [await tape.copy({ public: true }), (await clip).bytes]) {
    const copy = await openTape(bytes);
    for (const [i, state] of decoded.entries()) expect(await copy.stateAt(i + 1)).toEqual(state);
    expect(await inflated(bytes)).not.toContain("carol");
  }
});
