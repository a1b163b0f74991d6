import { pino } from "pino";
import { afterEach, expect, test, vi } from "vitest";
import { record } from "../../support/recording.js";

afterEach(() => vi.restoreAllMocks());

/** A recording of 100 ms ticks whose captures take `cost.ms`, on a simulated clock. */
async function metered() {
  const cost = { ms: 0, nowMs: 0 };
  const warnings: any[] = [];
  const logger = pino({ level: "warn" }, { write: (line) => warnings.push(JSON.parse(line)) });
  const match = await record({ n: 0, tiles: new Array(500).fill(0) }, { logger });
  match.recording.slice("clock", { capture: () => void (cost.nowMs += cost.ms), restore() {} });
  const now = vi.spyOn(performance, "now").mockImplementation(() => cost.nowMs);
  return { ...match, cost, warnings, now };
}

test("captures within a tenth of the tick are measured, and one long stall is no reason to warn", async () => {
  const { recording, world, play, cost, warnings } = await metered();
  cost.ms = 9;
  play(200, () => world.n++);
  expect(recording.stats().captureMs).toBeCloseTo(9);
  cost.ms = 5000;
  play(1, () => world.n++);
  cost.ms = 9;
  play(200, () => world.n++);
  expect(warnings).toEqual([]);
});

test.each([
  ["changes", 1],
  ["stands still", 0],
])("slow captures of a world that %s get one warning, with the costliest path", async (_, step) => {
  const { world, play, cost, warnings } = await metered();
  play(200, () => (world.n += step));
  cost.ms = 11;
  play(400, () => (world.n += step));
  expect(warnings.map(({ msg }) => msg)).toEqual([expect.stringContaining("a tenth of the tick")]);
  expect(warnings[0].costliestPaths[0]).toMatchObject({ path: "tiles", values: 500 });
  expect(warnings[0].msg).toContain('`still: ["tiles"]` leaves out 500 values');
  expect(warnings[0].msg).toContain("`restorePointMs: 250`");
});

test("an idle world's captures are timed only now and then", async () => {
  const { recording, play, now } = await metered();
  play(200);
  now.mockClear();
  for (let i = 0; i < 32; i++) recording.capture(1);
  expect(now).toHaveBeenCalledTimes(2);
});

test("a world that changes now and then has its busy captures timed too", async () => {
  const { recording, world, play, cost } = await metered();
  play(1000, (tick) => (cost.ms = tick % 5 ? 0 : (world.n++, 5)));
  expect(recording.stats().captureMs).toBeCloseTo(1, 1);
});

test("spans of one name add up within a tick", async () => {
  const { recording, play, cost, tape } = await metered();
  play(2, () => {
    for (let i = 0; i < 300; i++) recording.span("ai", () => (cost.nowMs += 0.02));
  });
  expect((await (await tape()).inspect(2)).spans).toEqual({ ai: 6 });
});
