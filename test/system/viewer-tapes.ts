import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { FileTapeStore, Recording } from "doover";
import { openTape } from "doover/tape";
import { HeadlessRoom } from "../../server/replay/headless/room.js";
import { Arena } from "../../server/demo/arena.js";
import { record } from "../shared/playback/tapes.js";

export const MARKUP = `<img src=x onerror="window.ran=1">`;

/** Ana drives right at 10 Hz. Take 1 reaches tick 200, and take 2 turns down at 100 and reaches 600. */
async function race(dir: string) {
  const cars = {
    ana: { name: "Ana", x: 0, y: 0, fuel: 600 },
    bo: { name: "Bo", x: 0, y: 300, fuel: 50 },
  };
  const world = { lap: 0, cars };
  const store = new FileTapeStore(dir);
  const recording = new Recording({ world, store, resumeCountdownMs: 0 });
  await recording.arm();
  const drive = async (from: number, to: number, axis: "x" | "y") => {
    for (let tick = from; tick <= to; tick++) {
      cars.ana[axis] += axis === "x" ? 2 : 1;
      cars.ana.fuel--;
      if (tick % 50 === 0) recording.event("lap", { number: ++world.lap });
      if (tick === 180 && axis === "x") recording.event("crash", { into: "wall" });
      recording.capture(100);
      if (tick === 50 || tick === 400)
        await recording.mark(tick === 50 ? "green flag" : "pit stop");
    }
  };
  await drive(1, 200, "x");
  for (const command of ["pause", "seek 100", "commit", "resume"]) await recording.run(command);
  await drive(101, 600, "y");
  const { tapeId } = await recording.stop();
  await recording.save("Race");
  return tapeId!;
}

async function arena(dir: string) {
  const match = await HeadlessRoom.create(Arena, { doover: { store: new FileTapeStore(dir) } });
  await match.run(200);
  const { tapeId } = await match.doover.stop();
  await match.doover.save("Arena");
  await match.dispose();
  return tapeId!;
}

/** Markup wherever text can be, odd values, a cycle, timings, and ticks 20 to 29 lost. */
function odd() {
  const thing: any = { name: MARKUP, x: 1, y: 2, big: 10n ** 20n, nan: NaN };
  thing.self = thing;
  const world = { [MARKUP]: thing, set: new Set([MARKUP]), cells: new Float32Array(250) };
  return record({
    ticks: 40,
    root: { world },
    step: () => thing.x++,
    lost: (tick) => tick >= 20 && tick < 30,
    header: { id: "odd", roomName: MARKUP, metadata: { [MARKUP]: MARKUP } },
    notes: [
      { kind: "event", tick: 5, name: MARKUP, data: { [MARKUP]: MARKUP } },
      { kind: "input", tick: 5, name: "message", data: { type: "boost" } },
      { kind: "span", tick: 5, name: "step", data: 3.5 },
      { kind: "span", tick: 5, name: "physics", data: 2.25 },
    ],
    facts: [
      { kind: "name", name: MARKUP },
      { kind: "marker", take: 1, tick: 5, timeMs: 250, label: MARKUP },
    ] as any,
  });
}

/** Fills a folder with the tapes that the viewer's tests open, and returns the ids that it chose. */
export async function writeTapes(dir: string) {
  const ids = { arena: await arena(dir), race: await race(dir) };
  await writeFile(join(dir, "odd.tape"), await odd());
  const whole = await readFile(join(dir, `${ids.race}.tape`));
  const { entries } = (await openTape(whole)).file.contents;
  const hurt = entries.findLast((entry) => entry.kind === "segment")!;
  await writeFile(join(dir, "cut.tape"), whole.subarray(0, hurt.offset + 9));
  const notes = entries.findLast((entry) => entry.kind === "notes")!;
  const muted = Buffer.from(whole);
  muted[notes.offset + notes.size - 6] ^= 0xff;
  await writeFile(join(dir, "muted.tape"), muted);
  whole[hurt.offset + hurt.size - 6] ^= 0xff;
  await writeFile(join(dir, "flipped.tape"), whole);
  return { ...ids, lastWholeTick: hurt.fromTick };
}
