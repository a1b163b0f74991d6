import { allOf, anyOf, Recording, roles } from "doover";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { table } from "./table.js";

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] }));
afterEach(() => void vi.useRealTimers());

const pass = (seconds: number) => vi.advanceTimersByTimeAsync(seconds * 1000);
const anyone = { authorize: () => true, role: (client: any) => client.role };
const REFEREE = { role: "referee" };

describe("roles", () => {
  test("the host is the first player unless one is named, and does what a player may", async () => {
    const { join } = await table({
      ...anyone,
      authorize: roles({ host: ["back"], player: ["mark"] }),
    });
    const [fan, referee, ann, bob] = [
      join("fan", { role: "spectator" }),
      join("ref", REFEREE),
      join("ann"),
      join("bob"),
    ];
    expect([fan, referee, ann, bob].map(({ told }) => told.role)).toEqual([
      "spectator",
      "referee",
      "host",
      "player",
    ]);
    expect([fan, ann, bob].map(({ told }) => told.can)).toEqual([[], ["back", "mark"], ["mark"]]);
    const owner = join("owner", { role: "host" });
    expect([ann.told.role, await ann.run("back 1")]).toEqual(["player", "unauthorized"]);
    owner.close();
    ann.close();
    expect(bob.told).toMatchObject({ role: "host", can: ["back", "mark"] });
  });

  test("a `role` that fails makes a spectator, and is reported once", async () => {
    const { join, errors } = await table({ authorize: roles(), role: () => "boss" as never });
    expect([join("ann").told.role, join("bob").told.can]).toEqual(["spectator", []]);
    expect(errors).toEqual([expect.stringContaining('it gave "boss"')]);
  });

  test("anyOf and allOf combine rules, slow ones too, and only `true` is a yes", async () => {
    const isBob = async ({ id }: any) => id === "bob";
    const notFar = (_: unknown, { targetTick = 100 }: any) => targetTick >= 50;
    const { join } = await table({
      authorize: allOf(
        anyOf(roles(), isBob, () => 1 as never),
        notFar,
      ),
    });
    const [ann, bob, cat] = ["ann", "bob", "cat"].map((id) => join(id));
    expect(await cat.run("pause")).toBe("unauthorized");
    expect(await bob.run("pause")).toBe("ok");
    expect(await ann.run("back 6")).toBe("unauthorized");
    expect(await ann.run("back 4")).toBe("ok");
  });

  test("slips in rules and options are named", () => {
    expect(() => roles({ players: true } as never)).toThrow('Did you mean "player"?');
    expect(() => roles({ player: ["paws"] } as never)).toThrow("list of commands");
    expect(() => allOf()).toThrow("one or more functions");
    const make = (options: object) => () => new Recording({ world: {}, ...options });
    expect(make({ vote: { majorty: 1 } })).toThrow('Did you mean "vote.majority"?');
    expect(make({ pauseQuota: { count: -1 } })).toThrow('"pauseQuota.count" cannot be -1');
    expect(make({ maxPause: 60 })).toThrow('Did you mean "maxPauseSeconds"?');
  });

  test("the commands of a policy that is off are neither offered nor run", async () => {
    const ann = (await table({ authorize: () => true })).join("ann");
    expect(Object.keys(ann.told).sort()).toEqual(["can", "nowMs", "status", "you"]);
    for (const text of ["propose 5", "vote yes", "ready"]) {
      expect(ann.told.can).not.toContain(text.split(" ")[0]);
      expect(await ann.run(text)).toBe("wrong_state");
    }
  });
});

describe("pauses", () => {
  const quota = { ...anyone, pauseQuota: { count: 2, seconds: 30 } };

  test("only a pause that happens is charged, whatever causes it", async () => {
    const { join, status } = await table({ ...quota, resumeCountdownMs: 3000 });
    const ann = join("ann");
    expect(await ann.run("to nowhere")).toBe("no_marker");
    expect(ann.told.pausesLeft).toBe(2);
    for (const text of ["back 1", "back 1", "pause", "cancel", "pause", "resume"]) {
      await pass(1);
      expect(await ann.run(text)).toBe("ok");
    }
    expect(ann.told.pausesLeft).toBe(1);
    // Halting the countdown is a new pause.
    await ann.run("pause");
    await ann.run("resume");
    expect([await ann.run("pause"), await ann.run("step -1")]).toEqual(["quota", "quota"]);
    await pass(3);
    expect([await ann.run("back 1"), status().state, ann.told.pausesLeft]).toEqual([
      "quota",
      "recording",
      0,
    ]);
  });

  test("a timed pause ends by itself, and takes an unfinished scrub with it", async () => {
    const { join, status, world } = await table(quota);
    const ann = join("ann");
    await ann.run("pause");
    expect(ann.told.status.pauseEndsInMs).toBe(30_000);
    await pass(20);
    await ann.run("back 5");
    await pass(9.9);
    expect(status()).toMatchObject({ state: "scrubbing", pauseEndsInMs: 100 });
    await pass(0.1);
    expect([status().state, status().pauseEndsInMs, world.count]).toEqual([
      "recording",
      undefined,
      100,
    ]);
  });

  test("a referee has no quota, and takes a pause over up to the longest", async () => {
    const { join, status } = await table({ ...quota, maxPauseSeconds: 100 });
    const [ann, referee] = [join("ann"), join("ref", REFEREE)];
    await ann.run("pause");
    await pass(10);
    await referee.run("back 2");
    expect([referee.told.pausesLeft, status().pauseEndsInMs]).toEqual([undefined, 90_000]);
    await pass(90);
    expect(status().state).toBe("recording");
  });

  test("the longest pause also ends a review that suspends the match", async () => {
    const { recording, status } = await table({ maxPauseSeconds: 5 });
    await recording.pause();
    await recording.load(status().tapeId!);
    await pass(5);
    expect(status()).toMatchObject({ state: "recording", tick: 100 });
  });

  test("a drop pauses until all are back or time is up; a leave or a spectator does not", async () => {
    const { join, status } = await table({ ...anyone, pauseOnDropSeconds: 15 });
    join("fan", { role: "spectator" }).close({ dropped: true });
    join("cat").close();
    expect(status().state).toBe("recording");
    for (const player of [join("ann"), join("bob")]) player.close({ dropped: true });
    expect(status()).toMatchObject({ state: "paused", pausedBy: "server", pauseEndsInMs: 15_000 });
    const ann = join("ann");
    expect(status().state).toBe("paused");
    join("bob");
    expect(status().state).toBe("recording");
    ann.close({ dropped: true });
    await pass(15);
    expect(status().state).toBe("recording");
  });

  test.each(["pause", "propose 5"])(
    "someone who drops during a `%s` that ends by itself is still waited for",
    async (command) => {
      const timed = { pauseQuota: { count: 9, seconds: 5 }, vote: { seconds: 5 } };
      const { join, status } = await table({ ...anyone, ...timed, pauseOnDropSeconds: 30 });
      const ann = join("ann");
      join("cat");
      for (const comesBack of [true, false]) {
        const bob = join("bob");
        await ann.run(command);
        await pass(2);
        bob.close({ dropped: true });
        await pass(8);
        expect(status()).toMatchObject({ state: "paused", pauseEndsInMs: 22_000 });
        if (comesBack) join("bob").close();
        else await pass(22);
        expect(status().state).toBe("recording");
      }
    },
  );

  test("the wait ends after a vote if everyone came back during it", async () => {
    const { join, status } = await table({
      ...anyone,
      vote: { seconds: 5 },
      pauseOnDropSeconds: 30,
    });
    const [ann] = [join("ann"), join("cat")];
    join("bob").close({ dropped: true });
    await ann.run("propose 5");
    join("bob");
    expect(status().state).toBe("scrubbing");
    await pass(5);
    expect(status().state).toBe("recording");
  });

  test("the longest pause ends the wait for someone who dropped late in it", async () => {
    const { join, status } = await table({
      ...anyone,
      pauseOnDropSeconds: 30,
      maxPauseSeconds: 20,
    });
    await join("ann").run("pause");
    await pass(15);
    join("bob").close({ dropped: true });
    await pass(5);
    expect(status().state).toBe("recording");
  });

  test("someone's return does not end a pause that another asked for", async () => {
    const { join, status } = await table({ ...anyone, pauseOnDropSeconds: 15 });
    await join("ann").run("pause");
    join("bob").close({ dropped: true });
    join("bob");
    await pass(60);
    expect(status()).toMatchObject({ state: "paused", pausedBy: "ann" });
  });
});

test("a player cannot discard a tape that was saved during the match", async () => {
  const { join, status } = await table(anyone);
  const ann = join("ann");
  for (const text of ["save", "stop"]) await ann.run(text);
  expect(ann.told.can).not.toContain("discard");
  expect(await ann.run("discard")).toBe("unauthorized");
  await ann.run("save");
  expect(status().state).toBe("idle");
});

describe("votes", () => {
  async function voting(options = {}) {
    const made = await table({ role: anyone.role, vote: true, ...options });
    const [ann, bob, cat] = ["ann", "bob", "cat"].map((id) => made.join(id));
    return { ...made, ann, bob, cat };
  }

  test("a time-out cancels, and play goes on as it was", async () => {
    const { ann, status, world } = await voting();
    await ann.run("propose 5");
    expect([world.count, status().vote]).toEqual([
      50,
      {
        by: "ann",
        tick: 50,
        timeMs: 5000,
        yes: ["ann"],
        no: [],
        needed: 2,
        voters: 3,
        endsInMs: 20_000,
      },
    ]);
    await pass(20);
    expect([world.count, status().state, status().take, status().vote]).toEqual([
      100,
      "recording",
      1,
      undefined,
    ]);
  });

  test.each([
    [0.5, 2],
    [2 / 3, 2],
    [0.75, 3],
    [1, 3],
  ])("a majority of %f needs %i of three", async (majority, needed) => {
    const { ann, status } = await voting({ vote: { majority } });
    await ann.run("propose 1");
    expect(status().vote?.needed).toBe(needed);
  });

  test("it fails as soon as it cannot pass, and leaves paused a match that was", async () => {
    const { ann, bob, cat, recording, status } = await voting();
    await recording.pause();
    await ann.run("propose 5");
    await bob.run("vote no");
    expect(status().state).toBe("scrubbing");
    await cat.run("vote no");
    expect(status()).toMatchObject({ state: "paused", tick: 100 });
  });

  test("a newcomer has no say, a repeat counts once, and a leaver stops counting", async () => {
    const { ann, bob, cat, join, status } = await voting();
    await ann.run("propose 5");
    expect(await join("dan").run("vote yes")).toBe("unauthorized");
    await ann.run("vote yes");
    bob.close();
    expect(status().vote).toMatchObject({ yes: ["ann"], voters: 2, needed: 2 });
    cat.close();
    expect(status()).toMatchObject({ state: "recording", take: 2, tick: 50 });
  });

  test("only a referee can move or decide what is being voted on", async () => {
    const { ann, bob, join, status } = await voting({ authorize: () => true });
    await ann.run("propose 5");
    for (const text of ["back 1", "commit", "cancel", "play", "stop", "propose 2"]) {
      expect(await bob.run(text)).toBe("wrong_state");
      expect(bob.told.can).not.toContain(text.split(" ")[0]);
    }
    await join("ref", REFEREE).run("seek 70");
    await pass(60);
    expect(bob.told.can).toContain("commit");
    expect([status().state, status().tick, status().vote]).toEqual(["scrubbing", 70, undefined]);
  });

  test("a barrier refuses a proposal before it pauses, and stops a vote that is under way", async () => {
    const { ann, bob, recording, play, status, errors } = await voting();
    await recording.barrier("payout");
    play(5);
    expect([await ann.run("propose 6"), await ann.run("propose"), status().state]).toEqual([
      "barrier",
      "bad_argument",
      "recording",
    ]);
    await ann.run("propose payout");
    await recording.barrier("bonus");
    await bob.run("vote yes");
    expect(status()).toMatchObject({ state: "recording", take: 1, tick: 150 });
    expect(errors).toEqual([expect.stringContaining('past "bonus"')]);
  });

  test("`restricted` leaves it to `authorize`, and a proposal costs a pause", async () => {
    const { ann, bob, status } = await voting({
      vote: { restricted: true },
      pauseQuota: { count: 1, seconds: 8 },
      authorize: roles({ player: ["vote"] }),
    });
    expect(await bob.run("propose 1")).toBe("unauthorized");
    await ann.run("propose 1");
    expect(status().vote?.endsInMs).toBe(8000);
    await pass(8);
    expect([status().state, await ann.run("propose 1")]).toEqual(["recording", "quota"]);
  });
});

describe("readiness", () => {
  test("a seek makes everyone say it again, and a side that leaves is not waited for", async () => {
    const { join, recording, status } = await table({ resumeWhenReady: true });
    const [ann, bob] = [join("ann"), join("bob")];
    await recording.pause();
    await ann.run("ready");
    await recording.back(1);
    await recording.commit();
    expect(status().ready).toEqual({ ready: [], waiting: ["ann", "bob"] });
    await ann.run("ready");
    bob.close();
    expect([status().state, status().ready]).toEqual(["recording", undefined]);
  });
});

describe("the furthest rewind", () => {
  test("it shows in oldestTick, and do-overs do not add up", async () => {
    const { recording, status, play, world } = await table({ maxRewindSeconds: 3 });
    expect(status()).toMatchObject({ oldestTick: 70, oldestTimeMs: 7000 });
    for (let i = 0; i < 2; i++) {
      await recording.back(9);
      await recording.commit();
      expect(world.count).toBe(70);
    }
    await recording.resume();
    play(5);
    expect(status().oldestTick).toBe(90);
  });

  test.each(["reach", "barrier"])(
    "loading the match's own tape is no way round its %s",
    async (limit) => {
      const { recording, status, world } = await table(
        limit === "reach" ? { maxRewindSeconds: 3 } : {},
      );
      if (limit === "barrier") await recording.barrier("payout");
      await recording.pause();
      await recording.load(status().tapeId!);
      await expect(recording.commit()).rejects.toMatchObject({ code: "barrier" });
      await recording.cancel();
      expect(world.count).toBe(100);
    },
  );
});
