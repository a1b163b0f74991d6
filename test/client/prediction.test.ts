import { Room } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { Callbacks, Predict } from "@colyseus/sdk";
import { connect } from "doover/client";
import { beforeEach, expect, test, vi } from "vitest";
import { pass, useLiveRooms, withDoOver } from "../support/live.js";

const create = useLiveRooms();
const STEP_MS = 50;
/** Units a second. */
const SPEED = 100;

// The SDK draws by `performance.now()`, which must keep step with the room's simulated time.
beforeEach(() => {
  const start = Date.now() - 1000;
  vi.spyOn(performance, "now").mockImplementation(() => Date.now() - start);
  vi.spyOn(console, "warn").mockImplementation(() => {});
});

const Push = schema({ push: t.int8() }, "Push");
const Body = schema({ x: t.float64().default(0), y: t.float64().default(0) }, "Body");
const Field = schema({ ball: Body, runner: Body }, "Field");

/** A ball rolls along x. Between 2 s and 3 s it also swings out along y, and back to where it was. */
class Rolling extends Room {
  state = new Field({ ball: new Body(), runner: new Body() });
  plugins = withDoOver();
  patchRate = STEP_MS;
  swings = true;
  inputs: any;

  onCreate({ synced = true }) {
    if (synced) this.inputs = this.defineInput(Push);
    this.setFixedTimestep(({ dt }) => {
      const { ball, runner } = this.state;
      ball.x += SPEED * dt;
      ball.y = this.swings ? Math.max(0, 50 - Math.abs(ball.x - 250)) : 0;
      for (const { sessionId } of synced ? this.clients : []) {
        for (const { push } of this.inputs.get(sessionId)) runner.x += push * SPEED * dt;
      }
    }, 1000 / STEP_MS);
  }
}

async function watching(attach: (predict: Predict, room: any) => unknown, options = {}) {
  const game = await create(Rolling, options);
  const { room, remote, ping } = await game.join();
  const predict = Predict.get(room);
  const onFrame = attach(predict, room);
  /** Draws a frame at each step, and gives what was drawn. */
  async function draw(ms: number, body = "ball") {
    const drawn = [];
    for (let left = ms; left > 0; left -= STEP_MS) {
      pass(STEP_MS);
      await ping();
      const steps = predict.tick();
      if (typeof onFrame === "function") onFrame(steps);
      drawn.push(predict.read(room.state[body], ["x", "y"] as never[]) as { x: number; y: number });
      await ping();
    }
    return drawn;
  }
  return { game, room, remote, draw, ball: game.room.state.ball };
}

const step = (body: any, dt: number) => void (body.x += SPEED * dt);
const MODES = ["lerp", "extrapolate", "damped", "reckon", "raw"] as const;
const ballIn = (mode: string) => (predict: Predict, room: any) =>
  void predict.attach(room.state.ball, { mode, fields: ["x", "y"], step } as any);

test.each(MODES.flatMap((mode) => [true, false].map((synced) => ({ mode, synced }))))(
  "$mode shows the shown position, then plays on from it (synced clock: $synced)",
  async ({ mode, synced }) => {
    const { game, remote, draw, ball } = await watching(ballIn(mode), { synced });
    // Smoothing modes ease to a new position over their own `smoothMs`.
    const easingMs = mode === "lerp" || mode === "raw" ? 0 : 600;
    const standsOnTheBall = async () => {
      await game.settle();
      await draw(easingMs);
      for (const { x, y } of await draw(300)) {
        expect([x, y]).toEqual([expect.closeTo(ball.x, 1), expect.closeTo(ball.y, 1)]);
      }
    };
    await draw(3200);
    await remote.run("pause");
    await standsOnTheBall();
    await remote.run("back 3");
    expect(ball.x).toBeLessThan(30);
    await standsOnTheBall();
    await remote.run("commit");
    await standsOnTheBall();

    game.room.swings = false;
    let last = ball.x;
    await remote.run("resume");
    const from = last;
    (await draw(3000)).forEach(({ x, y }, frame) => {
      expect(Math.abs(x - (from + ((frame + 1) * SPEED * STEP_MS) / 1000))).toBeLessThan(21);
      expect(x).toBeGreaterThan(last - 0.1);
      expect(y).toBeCloseTo(0, 1);
      last = x;
    });
  },
);

test("lerp plays on from a commit to the very start, where server time is 0", async () => {
  const { game, room, remote, draw } = await watching(ballIn("lerp"));
  await draw(1000);
  for (const command of ["seek 0", "commit"]) await remote.run(command);
  await game.settle();
  expect(room.clock.lastServerTime()).toBe(0);
  await remote.run("resume");
  expect((await draw(400)).at(-1)!.x).toBeCloseTo(30, -1);
});

test.each([
  ["back 1", "commit"],
  ["back 1", "wait", "cancel"],
])(
  "the clock is right when play goes on before the next patch is due: %s, %s",
  async (...commands) => {
    const { game, room, remote, draw, ball } = await watching(ballIn("lerp"));
    await draw(2000);
    for (const text of [...commands, "resume"])
      await (text === "wait" ? draw(100) : remote.run(text));
    expect((await draw(400)).at(-1)!.x).toBeCloseTo(ball.x - 10);
    expect(room.clock.serverNow()).toBeCloseTo(game.room.clock.elapsedTime);
  },
);

test.each(["reconciler", "sim"])(
  "a %s predicts nothing while frozen, and goes on from a commit",
  async (kind) => {
    const { game, remote, draw } = await watching((predict, room) => {
      const input = room.input();
      const run = ({ dt }: any, body: any, { push }: any) => void (body.x += push * SPEED * dt);
      if (kind === "reconciler") predict.reconciler(room.state.runner, { input, step: run });
      else {
        const world = { runner: room.state.runner };
        predict.sim({ input, world, step: (at, { runner }, sent) => run(at, runner, sent) });
      }
      input.data.push = 1;
      return (steps: number) => Array.from({ length: steps }, () => input.send());
    });
    const { runner } = game.room.state;
    await draw(2000, "runner");
    for (const command of ["pause", "back 1", "commit"]) {
      await remote.run(command);
      expect((await draw(300, "runner")).map(({ x }) => x)).toEqual(Array(6).fill(runner.x));
    }
    const from = runner.x;
    expect(from).toBeCloseTo(90, -1.5);
    await remote.run("resume");
    (await draw(1000, "runner")).forEach(({ x }, frame) => {
      expect(Math.abs(x - (from + frame * 5))).toBeLessThanOrEqual(5);
    });
  },
);

test("the room's clock stands at the shown time, with any number of remotes", async () => {
  const { game, room, remote, draw } = await watching(() => {});
  connect(room);
  await draw(1000);
  await remote.run("back 0.5");
  await draw(500);
  const shownMs = game.room.clock.elapsedTime;
  expect([room.clock.serverNow(), room.clock.renderNow()]).toEqual([shownMs, shownMs]);
  for (const command of ["commit", "resume"]) await remote.run(command);
  await draw(500);
  expect(room.clock.renderNow()).toBeCloseTo(shownMs + 500, -1);
});

test("a seek's patch finds the remote frozen and is followed by one jump, which play is not", async () => {
  const { room, remote, draw } = await watching(() => {}, { synced: false });
  await draw(1500);
  const heard: string[] = [];
  room.onStateChange(() => heard.push(`patch, frozen: ${remote.frozen}`));
  remote.on("jump", () => heard.push(`jump to ${room.state.ball.x}`));
  await remote.run("back 1");
  await draw(100);
  expect(heard.splice(0)).toEqual(["patch, frozen: true", "jump to 50"]);
  for (const command of ["commit", "resume"]) await remote.run(command);
  await draw(100);
  expect([heard.shift(), ...new Set(heard)]).toEqual(["jump to 50", "patch, frozen: false"]);
});

test("the game's own listeners hear of each change once, and its first input() sets the options", async () => {
  const { room, remote, draw } = await watching(ballIn("lerp"));
  await draw(500);
  await remote.run("pause");
  await draw(100);
  const heard = vi.fn();
  Callbacks.get(room).listen(room.state.ball as never, "x", heard, false);
  await remote.run("step -2");
  await draw(200);
  expect(heard).toHaveBeenCalledTimes(1);
  expect(room.input({ mode: "unreliable" }).mode).toBe("unreliable");
});
