import { expect, test, vi } from "vitest";
import { KillcamQueue } from "../../../server/history/killcam-queue.js";

const viewer = (identity: string, isHere = true) => ({ identity, isConnected: () => isHere });
const maker = () => vi.fn(async (identities: any[]) => identities.map((name) => Buffer.from(name)));

test("no killcam is made for a viewer who has gone while it waited", async () => {
  const [queue, make] = [new KillcamQueue(), maker()];
  const clips = await Promise.all([
    queue.add("first", viewer("ana", false), () => make),
    queue.add("first", viewer("bo"), () => make),
    queue.add("second", viewer("ana", false), () => make),
  ]);
  expect(clips.map((clip) => clip?.toString())).toEqual([undefined, "bo", undefined]);
  expect(make.mock.calls).toEqual([[["bo"]]]);
});

test("a room that asks for killcams faster than they are made is refused, until it has caught up", async () => {
  const [queue, make] = [new KillcamQueue(), maker()];
  const ask = (key: number) => queue.add(String(key), viewer("ana"), () => make);
  const waiting = Array.from({ length: 256 }, (_, key) => ask(key));
  const sharing = ask(255);
  await expect(ask(256)).rejects.toMatchObject({ code: "rate_limited" });
  await Promise.all([...waiting, sharing]);
  expect(String(await ask(256))).toBe("ana");
});
