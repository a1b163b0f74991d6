import { MemoryTapeStore } from "doover";
import { openTape } from "doover/tape";
import { InputRecorder, InputRecording, replayRoom } from "doover/testing";
import { expect, test } from "vitest";
import { toByteSource } from "../../../shared/tape/sources.js";
import { verifyTape } from "../../../shared/tape/verify.js";
import { bytesIn, record } from "../testing/recorded.js";
import { Coins } from "../testing/rooms/coins.js";

class Cart {
  name = "cart";
  version = "1";
  configuration = { drag: 0.9 };
  state = { x: 0, speed: 0, angles: [] as number[] };
  stepsRun = 0;
  snapshot = () => this.state;
  restore = (state) => void (this.state = state);
  step(inputs: any[], { fixedDeltaTime }) {
    const { state } = this;
    for (const { push } of inputs) {
      state.speed = state.speed * 2 + push;
      state.angles = [Math.atan2(push, -1)];
    }
    state.speed *= this.configuration.drag;
    state.x += state.speed * fixedDeltaTime;
    this.stepsRun++;
  }
}

/** Frames of 0 to 3 steps, with two inputs at every seventh step. */
function drive(frames: number, snapshotIntervalSteps: number) {
  const [cart, recorder] = [new Cart(), new InputRecorder<any, any>()];
  const history = [structuredClone(cart.state)];
  recorder.begin(cart, {
    seed: 5,
    fixedDeltaTime: 0.02,
    snapshotIntervalSteps,
    metadata: { map: "hill" },
  });
  for (let frame = 0, step = 0; frame < frames; frame++) {
    for (let i = 0; i < frame % 4; i++, step++) {
      const inputs = step % 7 === 0 ? [{ push: step % 5 }, { push: step % 2 ? -0 : -3 }] : [];
      for (const input of inputs) recorder.recordInput(step, input);
      cart.step(inputs, { fixedDeltaTime: 0.02 });
      history.push(structuredClone(cart.state));
    }
    recorder.recordFrame(frame % 4, frame === 3 ? 0.25 : 0);
  }
  return { cart, recorder, history };
}

test("it goes idle, recording, idle, counts as it goes, and can be used again", () => {
  const { recorder, cart } = drive(8, 4);
  const counters = () => [
    recorder.state,
    recorder.frameCount,
    recorder.stepCount,
    recorder.inputCount,
    recorder.snapshotCount,
  ];
  expect(counters()).toEqual(["recording", 8, 12, 4, 4]);
  const recording = recorder.end();
  expect(counters()).toEqual(["idle", 0, 0, 0, 0]);
  expect(recording).toMatchObject({
    name: "cart",
    version: "1",
    configuration: { drag: 0.9 },
    seed: 5,
  });
  expect(recording.snapshots.map(({ step }) => step)).toEqual([0, 6, 9, 12]);
  expect(recording.frames[3]).toEqual({ stepCount: 3, droppedTime: 0.25 });
  expect(recording.checksum).toBe(recording.checksum >>> 0);
  expect(() => (recording.inputs[0].payload.push = 1)).toThrow(TypeError);
  expect([Object.isFrozen(recording), Object.isFrozen(cart.configuration)]).toEqual([true, false]);
  recorder.begin(cart, { snapshotIntervalSteps: 2 });
  recorder.recordFrame(9);
  expect(recorder.snapshotCount).toBe(2);
  recorder.abort();
  recorder.abort();
  expect(recorder.state).toBe("idle");
});

test("a payload is copied when it is recorded", () => {
  const { recorder } = drive(0, 4);
  const payload = { keys: ["up"] };
  recorder.recordInput(0, payload);
  payload.keys.push("down");
  expect(recorder.end().inputs).toEqual([{ step: 0, payload: { keys: ["up"] } }]);
});

test("bad input is refused with the reason, and leaves the recording as it was", () => {
  const { recorder, cart } = drive(8, 4);
  const cycle: any = {};
  cycle.self = cycle;
  const refused: [() => unknown, RegExp][] = [
    [() => recorder.recordInput(11, {}), /Step 11 goes backwards: the recording is at step 12/],
    [() => recorder.recordInput(12.5, {}), /whole number/],
    [() => recorder.recordInput(12, { aim: [NaN] }), /not JSON: it has NaN at aim\[0\]/],
    [() => recorder.recordInput(12, new Map()), /not JSON/],
    [() => recorder.recordInput(12, undefined), /not JSON/],
    [() => recorder.recordInput(12, cycle), /a cycle/],
    [() => recorder.recordInput(12, "x".repeat(2 ** 20)), /more than \d+ bytes/],
    [() => recorder.recordFrame(-1), /whole number/],
    [() => recorder.recordFrame(1, NaN), /Dropped time/],
    [() => recorder.begin(cart), /under way/],
  ];
  for (const [call, message] of refused) expect(call).toThrow(message);
  const { x } = cart.state;
  cart.state.x = Infinity;
  expect(() => recorder.recordFrame(4)).toThrow(/snapshot is not JSON/);
  cart.state.x = x;
  expect(recorder.end()).toEqual(drive(8, 4).recorder.end());
  expect(() => recorder.end()).toThrow(/nothing is being recorded/);
  expect(() => recorder.recordFrame(1)).toThrow(/Call `begin` first/);
  expect(() => recorder.begin({ name: "x" } as any)).toThrow(/lacks snapshot, restore, step/);
});

test.each([0, 1, 50])(
  "with a snapshot every %i steps it saves, opens, replays and seeks",
  async (every) => {
    const { recorder, history } = drive(200, every);
    const recording = recorder.end();
    const store = new MemoryTapeStore();
    const bytes = await bytesIn(store, await recording.save(store));
    expect((await verifyTape(await toByteSource(bytes))).problems).toEqual([]);
    expect((await openTape(bytes)).info).toMatchObject({
      kind: "inputs",
      metadata: { map: "hill" },
    });
    const opened = await InputRecording.open<any, any>(bytes);
    expect(opened.inputs).toEqual(recording.inputs);
    expect(opened.frames).toEqual(recording.frames);
    expect(opened.replay(new Cart())).toMatchObject({ matches: true, steps: 300, notes: [] });
    for (const step of [300, 0, 123, 7, 8]) {
      const cart = new Cart();
      opened.seek(cart, step);
      expect(cart.state).toEqual(history[step]);
      expect(cart.stepsRun).toBeLessThanOrEqual(every ? every + 3 : step);
    }
    expect(() => opened.seek(new Cart(), 301)).toThrow("Steps: 0 to 300");
  },
);

test("a changed simulation is found out, and another one refused", async () => {
  const recording = drive(200, 50).recorder.end();
  expect(
    recording.replay(Object.assign(new Cart(), { configuration: { drag: 0.8 } })),
  ).toMatchObject({
    matches: false,
    divergence: { step: 51, path: "x" },
    notes: ["The target's configuration is not the recorded one."],
  });
  expect(() => recording.replay(Object.assign(new Cart(), { name: "boat" }))).toThrow(/of "cart"/);
  await expect(replayRoom(Coins, await recording.toBytes())).rejects.toThrow(/InputRecorder's/);
  const { bytes } = await record(Coins, (match) => match.join());
  await expect(InputRecording.open(bytes)).rejects.toMatchObject({ code: "wrong_tape" });
});
