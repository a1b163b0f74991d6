import { expect, test, vi } from "vitest";

// The slicer takes its clock as it loads.
let clockMs = 0;
vi.spyOn(performance, "now").mockImplementation(() => clockMs);
const { TimeSlicer } = await import("../../shared/time-slicer.js");

/** Does 100 steps of 1 ms, while other work takes 30 ms of every turn of the event loop. Gives the turns. */
async function turnsOfJob(slicerCount: number) {
  const slicers = Array.from({ length: slicerCount }, () => new TimeSlicer());
  let turns = 0;
  for (let step = 0; step < 100; step++) {
    clockMs += 1;
    for (const slicer of slicers) {
      if (!slicer.due) continue;
      const rest = slicer.rest();
      clockMs += 30;
      turns++;
      await rest;
    }
  }
  return turns;
}

test("on a busy thread, a job gets a whole slice in each turn, however many slicers its loops have", async () => {
  expect([await turnsOfJob(1), await turnsOfJob(3)]).toEqual([20, 20]);
});

test("many jobs share the slices of one turn, and take turns", async () => {
  const order: number[] = [];
  let working = 40;
  const job = async (name: number) => {
    const slicer = new TimeSlicer();
    for (let slice = 0; slice < 3; slice++) {
      await slicer.rest();
      order.push(name);
      while (!slicer.due) clockMs += 1;
    }
    working--;
  };
  const names = Array.from({ length: working }, (_, name) => name);
  for (const name of names) void job(name);
  let longestMs = 0;
  while (working > 0) {
    const before = clockMs;
    await new Promise(setImmediate);
    longestMs = Math.max(longestMs, clockMs - before);
  }
  expect(longestMs).toBe(15);
  expect(order).toEqual([...names, ...names, ...names]);
});

test("a job still wakes after fake timers have dropped the waking of another", async () => {
  vi.useFakeTimers({ toFake: ["setImmediate"] });
  vi.resetModules();
  const { TimeSlicer: Faked } = await import("../../shared/time-slicer.js");
  void new Faked().rest();
  vi.clearAllTimers();
  const woke = vi.fn();
  void new Faked().rest().then(woke);
  await vi.runAllTimersAsync();
  vi.useRealTimers();
  expect(woke).toHaveBeenCalled();
});
