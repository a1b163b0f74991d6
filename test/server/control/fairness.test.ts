import { Recording, allOf, anyOf, league, roles } from "doover";
import { pino } from "pino";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { table } from "./table.js";

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] }));
afterEach(() => void vi.useRealTimers());

const pass = (seconds: number) => vi.advanceTimersByTimeAsync(seconds * 1000);
const role = (client: any) => client.role;
const REFEREE = { role: "referee" };

describe("referees", () => {
  test("under league(), the host may do only what a player may", async () => {
    const { join } = await table({ role, authorize: league(), vote: true, resumeWhenReady: true });
    const [ann, bob, referee] = [join("ann"), join("bob"), join("ref", REFEREE)];
    expect([ann.told.role, ann.told.can]).toEqual([
      "host",
      ["pause", "propose", "vote", "ready", "call"],
    ]);
    expect(bob.told.can).toEqual(ann.told.can);
    expect(referee.told.can).toEqual(expect.arrayContaining(["undo", "commit", "redo", "stop"]));
  });

  test("only a referee can move or end a referee's scrub, or take their commit back", async () => {
    const { join, status, world } = await table({ role, authorize: roles(), vote: true });
    const [host, referee, second] = [join("ann"), join("ref", REFEREE), join("ref 2", REFEREE)];
    await referee.run("seek 70");
    expect(host.told.status.referee).toBe("ref");
    for (const text of ["back 2", "undo", "play", "commit", "cancel", "stop", "propose 1"])
      expect([text, await host.run(text)]).toEqual([text, "unauthorized"]);
    expect([status().state, world.count]).toEqual(["scrubbing", 70]);
    expect(await second.run("commit")).toBe("ok");
    expect([await host.run("redo"), host.told.can.includes("redo")]).toEqual([
      "unauthorized",
      false,
    ]);
    expect([await referee.run("redo"), world.count]).toEqual(["ok", 100]);
    await pass(1);
    for (const text of ["back 1", "commit", "redo"]) expect(await host.run(text)).toBe("ok");
  });

  test("the scrub of a referee who has left, or of game code, is anyone's", async () => {
    const { join, recording } = await table({ role, authorize: roles() });
    const [host, referee] = [join("ann"), join("ref", REFEREE)];
    await referee.run("seek 70");
    referee.close();
    expect(host.told.status.referee).toBeUndefined();
    expect(await host.run("cancel")).toBe("ok");
    await recording.back(1);
    expect(await host.run("commit")).toBe("ok");
  });

  test("a referee keeps their scrub when a second one moves it and leaves", async () => {
    const { join, status } = await table({ role, authorize: roles() });
    const [host, referee, second] = [join("ann"), join("ref", REFEREE), join("ref 2", REFEREE)];
    await referee.run("seek 70");
    await pass(1);
    await second.run("step 1");
    expect(status().referee).toBe("ref 2");
    second.close();
    expect([status().referee, await host.run("commit")]).toEqual(["ref", "unauthorized"]);
  });

  test("a player's timed pause does not end a scrub that a referee has played", async () => {
    const pauseQuota = { count: 1, seconds: 5 };
    const { join, status } = await table({ role, authorize: roles(), pauseQuota });
    const [host, referee] = [join("ann"), join("ref", REFEREE)];
    await host.run("back 2");
    await referee.run("play");
    await pass(6);
    expect(status()).toMatchObject({ state: "scrubbing", referee: "ref" });
  });

  test("the host cannot take back a do-over that a vote decided", async () => {
    const { join, world } = await table({ authorize: roles(), vote: true });
    const [ann, bob] = [join("ann"), join("bob")];
    await ann.run("pause");
    await bob.run("propose 5");
    await ann.run("vote yes");
    expect([await ann.run("redo"), world.count]).toEqual(["unauthorized", 50]);
  });
});

describe("a vote or a quota that the host can go round", () => {
  function logging() {
    const lines: string[] = [];
    return {
      lines,
      logger: pino({ level: "warn" }, { write: (line) => lines.push(JSON.parse(line).msg) }),
    };
  }
  const warningsFor = (options: object) => {
    const { lines, logger } = logging();
    for (let i = 0; i < 2; i++) new Recording({ world: {}, logger, ...options });
    return lines;
  };

  test("is warned of once, before anyone joins", () => {
    const both = { vote: true, pauseQuota: true };
    expect(warningsFor({ ...both, authorize: roles() })).toEqual([
      expect.stringMatching(/^`vote`.*league\(\)/),
      expect.stringMatching(/^`pauseQuota`.*league\(\)/),
    ]);
    expect(warningsFor({ vote: true, authorize: anyOf(league(), roles()) })).toHaveLength(1);
    expect(warningsFor({ ...both, authorize: allOf(league(), roles()) })).toEqual([]);
    expect(warningsFor({ authorize: roles() })).toEqual([]);
  });

  test("by a rule of the game's own is warned of at the first such player", async () => {
    const { lines, logger } = logging();
    const { join } = await table({ logger, role, vote: true, authorize: () => true });
    join("ref", REFEREE);
    expect(lines).toEqual([]);
    join("ann");
    expect(lines).toHaveLength(1);
  });
});

describe("an `authorize` rule that knows only the older commands", () => {
  test("is not got round by undo, redo or name", async () => {
    const banned = ["back", "step", "to", "seek", "commit", "save"];
    const { join, recording, status } = await table({
      authorize: (_, { name }) => !banned.includes(name),
    });
    const ann = join("ann");
    await recording.back(1);
    await recording.commit();
    for (const text of ["undo", "redo", `name ${status().tapeId} mine`]) {
      expect(await ann.run(text)).toBe("unauthorized");
      expect(ann.told.can).not.toContain(text.split(" ")[0]);
    }
  });

  test("sees where undo and redo would land", async () => {
    const asked: unknown[] = [];
    const { join } = await table({
      authorize: (_, command) => (command.via && !command.probe && asked.push(command), true),
    });
    const ann = join("ann");
    for (const text of ["undo 3", "commit", "redo"]) await ann.run(text);
    expect(asked).toEqual([
      { name: "seek", args: [97], targetTick: 97, via: "undo" },
      { name: "commit", args: [], targetTick: 100, via: "redo" },
    ]);
  });

  test("while roles() can grant undo alone", async () => {
    const { join } = await table({ authorize: roles({ host: ["undo"] }) });
    const ann = join("ann");
    expect([await ann.run("undo"), await ann.run("seek 1")]).toEqual(["ok", "unauthorized"]);
  });
});

describe("someone who drops", () => {
  const waiting = { authorize: roles({ player: ["pause"] }), pauseOnDropSeconds: 60 };

  test("stays host while the match waits for them, and is host again on coming back later", async () => {
    const { join } = await table(waiting);
    const [ann, bob] = [join("ann"), join("bob")];
    ann.close({ dropped: true });
    await pass(59);
    expect(bob.heard.map(([, told]) => told.role)).not.toContain("host");
    expect(await bob.run("back 1")).toBe("unauthorized");
    await pass(2);
    expect(bob.told.role).toBe("host");
    expect([join("ann").told.role, bob.told.role]).toEqual(["host", "player"]);
  });

  test("gives the host role up in time, in a pause that has no end", async () => {
    const { join, status } = await table(waiting);
    const [ann, bob] = [join("ann"), join("bob")];
    await ann.run("pause");
    ann.close({ dropped: true });
    await pass(61);
    expect([status().state, await bob.run("resume")]).toEqual(["paused", "ok"]);
  });

  test("has a say in a vote, which neither passes nor runs out while the match waits for them", async () => {
    const { join, status } = await table({ ...waiting, vote: { seconds: 10 } });
    const [ann, bob, cat] = [join("ann"), join("bob"), join("cat")];
    await ann.run("pause");
    await bob.run("propose 5");
    ann.close({ dropped: true });
    await cat.run("vote yes");
    await pass(35);
    expect(status()).toMatchObject({ take: 1, vote: { voters: 3, yes: ["bob", "cat"] } });
    join("ann");
    await pass(0);
    expect(status().take).toBe(2);
  });

  test("is a voter in a vote that is proposed while they are away, with its full time on return", async () => {
    const { join, status } = await table({ ...waiting, vote: { seconds: 10 } });
    const [ann, bob] = [join("ann"), join("bob")];
    ann.close({ dropped: true });
    await bob.run("propose 5");
    await pass(29);
    const back = join("ann");
    await pass(9);
    expect(status().vote).toMatchObject({ voters: 2, needed: 2 });
    await back.run("vote no");
    await pass(0);
    expect(status()).toMatchObject({ state: "recording", take: 1 });
  });

  test("keeps their answer through a reload", async () => {
    const { join, status } = await table({ vote: { majority: 1 } });
    const [ann, bob] = [join("ann"), join("bob"), join("cat")];
    await ann.run("propose 5");
    await bob.run("vote yes");
    bob.close();
    expect(status().vote).toMatchObject({ voters: 2, yes: ["ann"] });
    join("bob");
    expect(status().vote).toMatchObject({ voters: 3, yes: ["ann", "bob"] });
  });

  test("is waited for in a ready check, and has the same quota on coming back", async () => {
    const { join, status } = await table({
      ...waiting,
      resumeWhenReady: true,
      pauseQuota: { count: 2 },
    });
    const [ann, bob] = [join("ann"), join("bob")];
    await bob.run("pause");
    bob.close({ dropped: true });
    await ann.run("ready");
    expect(status()).toMatchObject({
      state: "paused",
      ready: { ready: ["ann"], waiting: ["bob"] },
    });
    const back = join("bob");
    await back.run("ready");
    expect([status().state, back.told.pausesLeft]).toEqual(["recording", 1]);
  });
});
