import { Room } from "@colyseus/core";
import { roles } from "doover";
import { expect, test } from "vitest";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";
import { record } from "../../support/recording.js";
import { table } from "./table.js";

const create = useLiveRooms();

/** Shaped like what wasm-bindgen makes. */
class RawWorld {
  __wbg_ptr = 8;
}

test("a native handle that no slice covers is named by its field, and by no key under that", async () => {
  const world = {
    bodies: new Map([
      ["secret role", new RawWorld()],
      ["other", new RawWorld()],
    ]),
    covered: new RawWorld(),
  };
  const { recording, play } = await record(world);
  recording.slice("physics", { capture: () => 0, restore() {}, covers: ["covered"] });
  play(5);
  expect(recording.status().warnings).toBeUndefined();
  const { warnings } = await recording.seek(2);
  expect(warnings).toEqual([
    { code: "not_covered", path: "bodies", message: expect.stringContaining("slice") },
  ]);
  expect(JSON.stringify(warnings)).not.toContain("secret");
  expect((await recording.to("end")).warnings).toEqual([]);
  expect((await recording.cancel()).warnings).toBeUndefined();
});

test("a shared object is warned of only at positions since which it has changed", async () => {
  const ladder = { byName: { "secret name": { wins: 0 } } };
  const { recording, play } = await record({ ladder });
  await record({ ladder });
  play(10, (tick) => tick === 5 && ladder.byName["secret name"].wins++);
  expect((await recording.seek(5)).warnings).toEqual([]);
  const { warnings } = await recording.seek(4);
  expect(warnings).toMatchObject([{ code: "shared", path: "ladder" }]);
  expect(JSON.stringify(warnings)).not.toContain("secret");
});

test("an awaited timer, or a promise that no handler returned, is warned of while it was pending", async () => {
  class Quiz extends Room {
    plugins = withDoOver();
    phase = "";
    answer?: (value: unknown) => void;
    onCreate() {
      this.setSimulationInterval(() => undefined, 100);
    }
    async play() {
      this.phase = "reading";
      await this.clock.duration(500);
      this.phase = "asking";
      await new Promise((resolve) => (this.answer = resolve));
      this.answer = undefined;
      this.phase = "done";
    }
  }
  const { room, doover, settle } = await create(Quiz);
  const passAndSettle = async (ms: number) => (pass(ms), await settle());
  pass(300);
  void room.play();
  await passAndSettle(600);
  pass(300);
  const seen = async (tick: number) => {
    const { warnings } = await doover.seek(tick);
    return [room.phase, warnings.map(({ code }) => code)];
  };
  expect(await seen(11)).toEqual(["asking", []]);
  await doover.cancel();
  await doover.resume();
  room.answer();
  await settle();
  pass(300);
  expect(await seen(2)).toEqual(["", []]);
  expect(await seen(5)).toEqual(["reading", ["await"]]);
  expect(await seen(11)).toEqual(["asking", ["await"]]);
  expect(await seen(14)).toEqual(["done", []]);
});

test("only those who may commit are sent warnings, and the audit log keeps those of a commit", async () => {
  const { world, play, join, audit } = await table({ authorize: roles({ player: ["back"] }) });
  Object.assign(world, { physics: new RawWorld() });
  play(2);
  const [host, guest] = [join("ann"), join("bob")];
  await guest.run("back 1");
  expect(host.told.status.warnings).toMatchObject([{ path: "physics" }]);
  expect(JSON.stringify(guest.heard)).not.toContain("warnings");
  await host.run("commit");
  const entry = (await audit()).find(({ command }) => command === "commit");
  expect(entry?.warnings).toMatchObject([{ code: "not_covered", path: "physics" }]);
});
