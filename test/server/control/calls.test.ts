import { league } from "doover";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { table } from "./table.js";

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] }));
afterEach(() => void vi.useRealTimers());

const pass = (seconds: number) => vi.advanceTimersByTimeAsync(seconds * 1000);
const leagueTable = () => table({ role: (client: any) => client.role, authorize: league() });

test("a call marks its tick, tells the room and is audited, and play goes on", async () => {
  const { join, status, audit } = await leagueTable();
  const [ann, referee] = [join("ann"), join("ref", { role: "referee" })];
  expect(await ann.run("/rewind Call  late hit")).toBe("ok");
  const { tapeId } = status();
  expect(referee.told.status).toMatchObject({
    state: "recording",
    markers: [{ label: "call: late hit", tick: 100, by: "ann" }],
    calls: [{ id: 1, by: "ann", reason: "late hit", tapeId, take: 1, tick: 100, timeMs: 10_000 }],
  });
  expect(await audit()).toContainEqual(
    expect.objectContaining({ by: "ann", command: "call late hit" }),
  );
  expect(status()).toMatchObject({ state: "idle", calls: [{ id: 1, tapeId }] });
});

test("only a client with permission can call, and the longest reason's marker can be sought", async () => {
  expect(await (await table()).join("ann").run("call")).toBe("unauthorized");
  const { join, recording, status, play } = await leagueTable();
  await expect(recording.run("call")).rejects.toMatchObject({ code: "unauthorized" });
  expect(await join("fan", { role: "spectator" }).run("call")).toBe("unauthorized");
  expect(await join("ann").run(`call ${"x".repeat(121)}`)).toBe("too_long");
  expect(status().calls).toBeUndefined();
  expect(await join("bob").run(`call ${"😀".repeat(120)}`)).toBe("ok");
  play(1);
  expect((await recording.to(status().markers[0].label)).tick).toBe(100);
});

test("one person's calls are limited, also when they join again, and nobody else's suffer", async () => {
  const { join, status } = await leagueTable();
  const ann = join("ann");
  const answers = await Promise.all(Array.from({ length: 50 }, () => ann.run("call")));
  expect(answers).toEqual(["ok", "ok", ...Array(48).fill("rate_limited")]);
  ann.close();
  const back = join("ann");
  await pass(10.5);
  expect((await back.ask("call")).error.message).toContain("again in 20 s");
  expect(await join("bob").run("call")).toBe("ok");
  await pass(21);
  expect([await back.run("call"), await back.run("call")]).toEqual(["ok", "rate_limited"]);
  expect(status().markers).toHaveLength(4);
});

test("new identities do not go round the limit, and repeated calls push out no other's", async () => {
  const { join, status } = await leagueTable();
  const [ann, bob] = [join("ann"), join("bob")];
  await ann.run("call first");
  for (let i = 0; i < 30; i++) await bob.run("call again").then(() => pass(31));
  expect([status().calls!.length, status().calls![0].reason]).toEqual([20, "first"]);
  const answers = [];
  for (let i = 0; i < 40; i++) answers.push(await join(`guest ${i}`).run("call"));
  expect(answers.filter((answer) => answer === "ok")).toHaveLength(20);
});

test("a call is closed by dismiss, or by a referee's do-over from before it", async () => {
  const { join, status, play, recording } = await leagueTable();
  const [ann, bob, referee] = [join("ann"), join("bob"), join("ref", { role: "referee" })];
  const open = () => status().calls?.map(({ id }) => id);
  for (const player of [ann, bob, ann, bob]) await player.run("call").then(() => play(1));
  await recording.seek(125);
  await recording.commit();
  expect(open()).toEqual([1, 2, 3, 4]);
  await referee.run("seek 120");
  await referee.run("commit");
  expect(open()).toEqual([1, 2]);
  expect(await ann.run("dismiss 2")).toBe("unauthorized");
  expect([await referee.run("dismiss 2"), await referee.run("dismiss 2")]).toEqual([
    "ok",
    "wrong_state",
  ]);
  expect(open()).toEqual([1]);
  await referee.run("dismiss");
  expect(ann.told.status.calls).toBeUndefined();
});
