import { Room } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { Match, Recording, league, roles } from "doover";
import fc from "fast-check";
import { pino } from "pino";
import { describe, expect, test } from "vitest";
import { MarkerFeed } from "../../../server/gateway/marker-feed.js";
import { MESSAGE } from "../../../shared/protocol.js";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";
import { until } from "../../support/rooms.js";
import { table } from "../control/table.js";

const create = useLiveRooms();
const anyone = { authorize: () => true };
const edited = (old, { from, to, added, tail }) => [
  ...old.slice(from, to),
  ...added,
  ...old.slice(old.length - tail),
];

test("a client has the status before the patch that it explains, and hears of a jump after it", async () => {
  const State = schema({ n: t.number().default(0), crates: t.array("number") }, "Crates");
  class Stacking extends Room {
    state = new State();
    plugins = withDoOver();
    onCreate() {
      this.setSimulationInterval(() => ++this.state.n % 10 === 0 && this.state.crates.push(1), 100);
    }
  }
  const { join, settle, doover } = await create(Stacking);
  const [ann, bob] = [await join(), await join()];
  pass(3500);
  await settle();
  const seen: unknown[] = [];
  bob.room.onStateChange(({ n }) =>
    seen.push({ n, tick: bob.remote.status.tick, frozen: bob.remote.frozen }),
  );
  bob.room.onMessage(MESSAGE.jump, ({ tick }) => seen.push(`jump to ${tick}`));
  const after = async (text: string) => (
    await ann.remote.run(text),
    await settle(),
    seen.splice(0)
  );
  const jumpTo = (n: number) => [{ n, tick: n, frozen: true }, `jump to ${n}`];
  expect(await after("back 1")).toEqual(jumpTo(25));
  expect(await after("step -1")).toEqual(jumpTo(24));
  expect(await after("cancel")).toEqual(jumpTo(35));
  await after("seek 5");
  await after("play");
  await until(() => (pass(34), doover.status().tick > 5));
  const played = await after("pause");
  expect(played.length).toBeGreaterThan(0);
  expect(played.filter((one) => typeof one === "string")).toEqual([]);
  expect(await after("commit")).toEqual([`jump to ${doover.status().tick}`]);
  expect(await after("redo")).toEqual(jumpTo(35));
});

describe("markers", () => {
  test("are sent once to a client that asks, and whole to one that does not", async () => {
    const { recording, join, play, status } = await table(anyone);
    for (let i = 0; i < 200; i++) await recording.mark(`kill ${i}`);
    const [modern, released] = [join("ann"), join("bob")];
    modern.receive(MESSAGE.hello, { markersOnce: true });
    released.receive(MESSAGE.hello, undefined);
    const bytesOf = ({ heard }) => JSON.stringify(heard).length;
    const [before, releasedBefore] = [bytesOf(modern), bytesOf(released)];
    play(1);
    for (const text of ["mark late", "seek 105", "mark mine", "commit"]) await modern.run(text);
    const edits = modern.heard.filter(([type]) => type === MESSAGE.markers).map(([, edit]) => edit);
    expect(edits.reduce(edited, [])).toEqual(status().markers);
    expect(status().markers.at(-1)).toMatchObject({ label: "mine", by: "ann" });
    expect(edits.flatMap(({ added }) => added)).toHaveLength(202);
    expect(released.told.status.markers).toEqual(status().markers);
    expect(released.heard.map(([type]) => type)).not.toContain(MESSAGE.markers);
    expect(bytesOf(modern) - before).toBeLessThan((bytesOf(released) - releasedBefore) / 5);
  });

  test("go on being sent whole to a socket that an older client shares", async () => {
    const { recording, join } = await table();
    const ann = join("ann");
    for (const hello of [undefined, { markersOnce: true }]) ann.receive(MESSAGE.hello, hello);
    await recording.mark("goal");
    expect(ann.told.status.markers).toHaveLength(1);
  });

  test("come out right after any change to the list", () => {
    const all = Array.from({ length: 8 }, (_, tick) => ({ label: "m", tick, timeMs: tick }));
    const property = fc.property(fc.array(fc.subarray(all)), (lists) => {
      const feed = new MarkerFeed();
      let known = [];
      for (const list of lists) {
        const edit = feed.next(list);
        if (edit) known = edited(known, edit);
        expect(known).toEqual(list);
      }
    });
    fc.assert(property, { seed: 1 });
  });
});

test("a failure's own text goes to the log, and clients get only its code and a fixed sentence", async () => {
  const lines: string[] = [];
  const logger = pino({ level: "warn" }, { write: (line) => lines.push(line) });
  const { recording, join, store } = await table({ ...anyone, canRead: () => true, logger });
  const ann = join("ann");
  recording.on("paused", () => {
    throw new Error("secret: the traitor is Bob");
  });
  store.list = () => Promise.reject(new Error("secret: /srv/tapes is gone"));
  await ann.run("pause");
  expect(await ann.run("list")).toBe("internal");
  expect(ann.heard.find(([type]) => type === MESSAGE.error)?.[1]).toEqual({
    code: "listener_failed",
    message: "The game's own code failed. The server's log has the details.",
  });
  expect(JSON.stringify(ann.heard)).not.toContain("secret");
  expect(lines.join()).toMatch(/traitor.*srv/s);
});

describe("a refusal", () => {
  const refusal = async (client, text: string) => (await client.ask(text)).error.message;

  test("says in plain words what was refused, and whom to ask if anyone could do it", async () => {
    const casual = await table({ authorize: roles() });
    const [, guest] = [casual.join("ann"), casual.join("bob")];
    expect(await refusal(guest, "back 5")).toBe(
      "You are not allowed to rewind in this match. Ask its host.",
    );

    const { join } = await table({
      authorize: league(),
      role: (client) => client.role,
      vote: true,
    });
    const host = join("ann");
    expect(await refusal(host, "stop")).toBe(
      "You are not allowed to end the recording in this match.",
    );
    join("ref", { role: "referee" });
    expect(await refusal(host, "to 5")).toBe(
      "You are not allowed to rewind in this match. Ask a referee. Put a do-over to the vote with `propose 5`.",
    );
  });

  test("advises only what this person can do now", async () => {
    const { join } = await table({ authorize: roles({ host: ["commit", "pause", "to"] }) });
    const ann = join("ann");
    expect(await refusal(ann, "commit")).toBe(
      "Cannot commit now: the match is running. Freeze it with `pause`.",
    );
    expect(await refusal(ann, "to 'a. `stop` b'")).toBe(
      'No marker "a. `stop` b". There are none yet.',
    );

    const doover = new Recording({ world: {} });
    await expect(doover.pause()).rejects.toThrow("Start with `arm`.");
    new Match({ doover });
    await expect(doover.pause()).rejects.toThrow(/nothing is being recorded\.$/);
  });
});
