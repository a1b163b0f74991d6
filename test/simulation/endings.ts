import assert from "node:assert/strict";
import { openTape } from "doover/tape";
import { bytesSource } from "../../shared/tape/sources.js";
import { verifyTape } from "../../shared/tape/verify.js";
import { outline } from "../support/graphs.js";
import type { Random } from "../support/random.js";
import { valuesOf } from "./copies.js";
import { turn, type Match } from "./match.js";

/** Ends a recording in whatever state it is in, and reads its tape. After a `stop`, it arms again. */
export async function finishRecording(match: Match, random: Random, how: "stop" | "dispose") {
  const { doover, model, store } = match;
  const id = doover.status().tapeId!;
  const { present } = model;
  model.run("cancel", undefined);
  store.heal();
  if (how === "dispose") {
    match.rig.aroundHook = (change) => change();
    await match.finish(doover.save());
    await match.finish(match.headless.dispose());
  } else {
    await match.finish(doover.stop());
    match.catchUp();
    match.checkWorld(present);
    await match.finish(doover.save());
  }
  const bytes = store.afterPowerCut(id);
  const { ok, problems, lost } = await verifyTape(bytesSource(bytes));
  assert.deepEqual({ ok, problems, lost }, { ok: true, problems: [], lost: [] });
  match.tapes.push(bytes);
  const tape = await openTape(bytes);
  assert.equal(tape.info.takes.length, model.take);
  for (let tick = 0; tick < model.headTick; tick += 1 + random.below(30)) {
    await match.checkTape(tape, tick);
  }
  await match.checkTape(tape, model.headTick);
  if (how === "dispose") return;
  await doover.arm();
  match.begin();
}

function checkRebuilt({ room, rig, model }: Match, tick: number) {
  const { values, plain } = model.ticks[model.wholeTick(tick)].copy;
  assert.deepEqual(valuesOf(room, rig), values);
  assert.equal(outline(room.plain), plain.text);
}

/** The power is cut. A new room takes the match up from the last tick that was said to be safe. */
export async function crash(match: Match, random: Random) {
  const { doover, store, rig, model } = match;
  const { tapeId, durableTick } = doover.status();
  if (durableTick < 0 || rig.closures) return;
  const classes = new Set<unknown>();
  for (const { copy } of model.ticks) {
    for (const object of copy.plain.objects.keys())
      classes.add(Object.getPrototypeOf(object)?.constructor);
  }
  classes.delete(undefined);
  store.open = (
    (bytes) => async () =>
      bytesSource(bytes)
  )(store.afterPowerCut(tapeId!).slice());
  // The old room is given up before its last words can reach the tape that is read.
  store.heal();
  rig.aroundHook = (change) => change();
  await match.finish(match.headless.dispose());
  match.seated.clear();
  rig.engine = -1;

  await match.open({ autoArm: false, classes: [...classes] });
  await match.finish(match.doover.load(tapeId!));
  for (const tick of [random.below(durableTick + 1), durableTick]) {
    await match.finish(match.doover.seek(tick));
    checkRebuilt(match, tick);
  }
  await match.finish(match.doover.commit());
  await turn();
  checkRebuilt(match, durableTick);
  assert.equal(match.room.state.present.size, 0, "C5: players of the tape were not seen off.");
  await match.finish(match.doover.resume());
  await match.pass(match.rules.countdownMs);
  const { headTick } = match.doover.status();
  rig.random = random;
  match.headless.advance(50);
  assert.equal(match.doover.status().headTick, headTick + 1);
}
