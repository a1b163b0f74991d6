import { Room } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { MemoryTapeStore } from "doover";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";

export const create = useLiveRooms();
export const Thing = schema({ hp: t.int32().default(0) }, "Thing");
const State = schema(
  { n: t.int32().default(0), things: t.map(Thing), list: t.array(Thing) },
  "State",
);

export function game(setUp: (room: any) => unknown, store: MemoryTapeStore, options = {}) {
  return class extends Room {
    state = new State();
    autoDispose = false;
    plugins = withDoOver({ store, ...options });
    onCreate() {
      this.setFixedTimestep(() => this.state.n++, 20);
      setUp(this);
    }
  };
}

/** Ends the recording of one room, and shows the end of its tape in another, or in the same. */
export async function handOver(from: any, open: () => any) {
  const { tapeId, headTick } = await from.doover.stop();
  await from.doover.save();
  const to = await open();
  if (to.doover.status().state !== "idle") await to.doover.pause();
  for (const text of [`load ${tapeId}`, `seek ${headTick}`]) await to.doover.run(text);
  return to;
}

export async function goOn({ doover }: any) {
  await doover.commit();
  await doover.resume();
}

/** Plays a match, and shows the end of its tape in a new room that has run for `idleMs`. */
export async function loaded(
  setUp: (room: any) => unknown,
  play: (room: any) => unknown,
  { options = {}, today = setUp, idleMs = 100 } = {},
) {
  const store = new MemoryTapeStore();
  const first = await create(game(setUp, store, options), {}, "twins");
  pass(100);
  play(first.room);
  pass(100);
  const match = await handOver(first, async () => {
    const second = await create(game(today, store, options), {}, "twins");
    pass(idleMs);
    return second;
  });
  return Object.assign(match, { store });
}

/** The code and path of each warning in the status. */
export const warned = ({ doover }: any) =>
  doover.status().warnings.map(({ code, path }: any) => `${code} ${path}`);
