import { MemoryTapeStore } from "doover";
import { openTape } from "doover/tape";
import { HeadlessRoom } from "../../../server/replay/headless/room.js";

export async function bytesIn(store: MemoryTapeStore, id: string) {
  const source = await store.open(id);
  return source.read(0, source.size);
}

/** Plays a match on the simulated clock, and returns its newest tape. */
export async function record(
  RoomClass: any,
  play: (match: HeadlessRoom<any>) => Promise<unknown>,
  doover: any = {},
  options = {},
) {
  const store: MemoryTapeStore = doover.store ?? new MemoryTapeStore();
  const settings = { store, seed: 7, resumeCountdownMs: 0, ...doover };
  const match = await HeadlessRoom.create(RoomClass, { doover: settings, options });
  await play(match);
  const id = match.doover.status().tapeId!;
  await match.dispose();
  const bytes = await bytesIn(store, id);
  return { bytes, tape: await openTape(bytes), store };
}

export async function doOver({ doover }: HeadlessRoom<any>, ticksBack: number) {
  await doover.step(-ticksBack);
  await doover.commit();
  await doover.resume();
}
