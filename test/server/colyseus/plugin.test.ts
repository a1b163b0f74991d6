import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Room, definePlugins } from "@colyseus/core";
import { Callbacks, schema, t } from "@colyseus/schema";
import { FileTapeStore, MemoryTapeStore } from "doover";
import { DoOver } from "doover/colyseus";
import { openTape } from "doover/tape";
import { pino } from "pino";
import { describe, expect, onTestFinished, test } from "vitest";
import { inflatedText } from "../../support/inflate.js";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";
import { until } from "../../support/rooms.js";
import { has } from "../../support/version.js";

const create = useLiveRooms();

const Ball = schema({ x: t.float64(), owner: t.string() }, "Ball");
const Pitch = schema(
  { steps: t.int32().default(0), balls: t.map(Ball), said: t.array("string") },
  "Pitch",
);

function pitch(options: object = {}, loop = "setSimulationInterval") {
  return class extends Room {
    state = new Pitch();
    plugins = withDoOver(options);
    deltas: number[] = [];
    patches = 0;
    messages = {
      say: (_client: unknown, text: string) => void this.state.said.push(text),
      kick: () => void (this.state.balls.get("first")!.x += 100),
      ask: () => "answer",
    };

    onCreate() {
      this.state.balls.set("first", new Ball({ x: 0, owner: "" }));
      if (loop === "setFixedTimestep")
        this.setFixedTimestep((context) => this.step(context.dtMs, context.tick), 20);
      else (this as any)[loop]((deltaMs: number) => this.step(deltaMs, this.state.steps), 50);
    }

    onBeforePatch() {
      this.patches++;
    }

    step(deltaMs: number, tick: number) {
      this.deltas.push(deltaMs);
      this.state.steps = tick + 1;
      for (const ball of this.state.balls.values()) ball.x += 0.1;
      if (tick % 5 === 0) this.state.balls.set(`b${tick}`, new Ball({ x: tick, owner: "loop" }));
      this.state.balls.delete(`b${tick - 12}`);
      if (tick === 29) void this.plugins.doover.mark("thirty");
    }
  };
}

test.each(["setSimulationInterval", ...(has.newest ? ["setTimestep", "setFixedTimestep"] : [])])(
  "%s: pause, scrub, cancel, scrub, commit, resume, stop and save, with every client equal throughout",
  async (loop) => {
    const dir = mkdtempSync(join(tmpdir(), "doover-"));
    onTestFinished(() => rmSync(dir, { recursive: true }));
    const game = await create(pitch({ store: new FileTapeStore(dir), exclude: ["patches"] }, loop));
    const { room, doover } = game;
    const [host, guest] = [await game.join(), await game.join()];
    const history = [room.state.toJSON()];
    const play = (ticks: number) => {
      for (let i = 0; i < ticks; i++) {
        pass(50);
        history.push(room.state.toJSON());
      }
    };
    const run = async (text: string, expected: object) => {
      expect(await host.remote.run(text)).toMatchObject(expected);
      await game.agree();
      expect(guest.remote.status).toMatchObject(expected);
      expect(guest.room.state.toJSON()).toEqual(history[doover.status().tick]);
    };

    play(60);
    await run("pause", {
      state: "paused",
      tick: 60,
      pausedBy: host.id,
      markers: [{ label: "thirty", tick: 30 }],
    });
    const { patches } = room;
    pass(10_000);
    expect([room.state.steps, room.patches, room.clock.elapsedTime]).toEqual([60, patches, 3000]);
    await run("back 1", { state: "scrubbing", tick: 40 });
    await run("cancel", { state: "paused", tick: 60 });
    await run("to thirty", { tick: 30 });
    await run("step -5", { tick: 25 });
    await run("commit", { state: "paused", headTick: 25, take: 2, markers: [] });
    history.length = 26;
    pass(10_000);
    expect([room.state.steps, room.clock.elapsedTime]).toEqual([25, 1250]);
    await run("resume", { state: "recording" });
    play(40);
    expect([room.state.steps, new Set(room.deltas)]).toEqual([65, new Set([50])]);
    await run("stop", { state: "ended", headTick: 65 });
    await host.remote.run("save ../the final");

    const [file] = readdirSync(dir).filter((name) => name.endsWith(".tape"));
    const tape = await openTape(join(dir, file));
    expect(tape.info).toMatchObject({
      name: "../the final",
      complete: true,
      takes: [{ discarded: { by: host.id } }, {}],
    });
    for (const [tick, state] of history.entries()) expect(await tape.stateAt(tick)).toEqual(state);
    expect(game.errors).toEqual([]);
    if (loop !== "setTimestep") return;
    const shown = execFileSync(process.execPath, [
      "--import",
      "tsx",
      "server/cli/main.ts",
      "show",
      join(dir, file),
      "--tick",
      "33",
      "--json",
    ]);
    expect(JSON.parse(String(shown))).toEqual(history[33]);
  },
);

describe("commands from clients", () => {
  test("nobody may command by default, and only the host under hostOnly", async () => {
    const closed = await create(
      class extends Room {
        plugins = definePlugins([new DoOver({ save: "never" })]);
      },
    );
    await expect((await closed.join()).remote.run("pause")).rejects.toMatchObject({
      code: "unauthorized",
    });
    const game = await create(pitch());
    const [host, guest] = [await game.join(), await game.join()];
    await expect(guest.remote.run("back 1")).rejects.toMatchObject({ code: "unauthorized" });
    expect([host.remote.can("commit"), guest.remote.can("commit"), game.doover.frozen]).toEqual([
      true,
      false,
      false,
    ]);
    pass(500);
    await host.remote.run("back 0.2");
    await game.leave(host);
    await until(() => guest.remote.can("cancel"));
    await guest.remote.run("cancel");
    expect((await guest.remote.run("resume")).state).toBe("recording");
  });

  test("authorize may be async, sees the target, and refuses by throwing", async () => {
    const asked: any[] = [];
    const authorize = async (_client: unknown, command: any) => {
      if (!command.probe) asked.push(command);
      if (command.name === "stop") throw new Error("down");
      return !(command.targetTick < 10);
    };
    const game = await create(pitch({ authorize }));
    const { remote } = await game.join();
    pass(1000);
    const results = await Promise.allSettled(
      ["back 0.25", "back 9", "stop", "commit"].map((text) => remote.run(text)),
    );
    expect(results.map((result: any) => result.reason?.code ?? result.value.state)).toEqual([
      "scrubbing",
      "unauthorized",
      "unauthorized",
      "paused",
    ]);
    expect(asked.map((command) => command.targetTick)).toEqual([15, 0, undefined, 15]);
  });

  test("malformed frames get a reply and change nothing", async () => {
    const game = await create(pitch());
    const { room } = await game.join();
    const replies: any[] = [];
    room.onMessage("__doover:reply", (reply: any) => replies.push(reply.error.code));
    for (const payload of [
      undefined,
      5,
      { id: 1 },
      { id: 2, text: {} },
      { id: 3, text: "puase" },
      { id: 4, text: "x".repeat(3000) },
    ]) {
      room.send("__doover:command", payload);
    }
    await until(() => replies.length === 6);
    expect(replies.slice(4)).toEqual(["unknown_command", "too_long"]);
    expect(game.doover.status().state).toBe("recording");
  });

  test("a flood of seeks coalesces to the latest", async () => {
    const game = await create(pitch());
    let restores = 0;
    game.doover.slice("count", { capture: () => 0, restore: () => restores++ });
    const { remote } = await game.join();
    pass(5000);
    await Promise.all(Array.from({ length: 2000 }, (_, i) => remote.run(`seek ${1 + (i % 97)}`)));
    await game.agree();
    expect(game.room.state.steps).toBe(1 + (1999 % 97));
    expect(restores).toBeLessThan(500);
  });

  test('under "always", clients cannot stop', async () => {
    const { remote } = await (await create(pitch({ save: "always" }))).join();
    await expect(remote.run("stop")).rejects.toMatchObject({ code: "unauthorized" });
  });
});

test("C4: while frozen, messages are dropped and requests rejected, except those that are allowed", async () => {
  const game = await create(pitch({ allowWhileFrozen: ["say"] }));
  const { room, remote } = await game.join();
  pass(1000);
  await remote.run("seek 5");
  room.send("kick");
  room.send("say", "hello");
  if (has.newest) await expect(room.request("ask")).rejects.toMatchObject({ reason: "frozen" });
  await game.agree();
  expect(room.state.toJSON()).toMatchObject({ steps: 5, said: [] });
  await remote.run("cancel");
  await remote.run("resume");
  await game.agree();
  expect(room.state.toJSON()).toMatchObject({ steps: 20, said: ["hello"] });
  expect(room.state.balls.get("first").x).toBeLessThan(100);
  expect(await room.request("ask")).toBe("answer");
});

test("C7: status goes out on joining and on change, not on every tick", async () => {
  const game = await create(pitch());
  const { remote } = await game.join();
  await game.settle();
  expect(remote.status.state).toBe("recording");
  let sent = 0;
  remote.on("status", () => sent++);
  pass(1400);
  await game.settle();
  expect(sent).toBeLessThan(2);
});

test("S10: someone who joins a scrub that nobody was watching equals the server", async () => {
  const game = await create(pitch());
  pass(2000);
  for (const tick of [3, 33, 17]) await game.doover.seek(tick);
  const { room, remote } = await game.join();
  await game.agree();
  expect([room.state.steps, remote.status.state]).toEqual([17, "scrubbing"]);
});

test("S13: callbacks on an entity that keeps its key go on firing, with no remove or add", async () => {
  const game = await create(pitch());
  const { room, remote } = await game.join();
  pass(1000);
  game.room.state.balls.set("first", new Ball({ x: 500, owner: "another instance" }));
  pass(1000);
  await game.settle();
  const callbacks = Callbacks.get(room) as any;
  const seen: unknown[] = [];
  callbacks.onAdd(
    "balls",
    (_ball: unknown, key: string) => key === "first" && seen.push("add"),
    false,
  );
  callbacks.onRemove(
    "balls",
    (_ball: unknown, key: string) => key === "first" && seen.push("remove"),
  );
  callbacks.listen(
    room.state.balls.get("first"),
    "x",
    (x: number) => seen.push(Math.round(x * 10)),
    false,
  );
  for (const text of ["seek 30", "seek 10", "commit", "resume"]) await remote.run(text);
  pass(50);
  await game.agree();
  expect(seen).toEqual([5010, 10, 11]);
});

describe("each room records exactly once", () => {
  const ticksAfterOneSecond = async (RoomClass: unknown) => {
    const { doover } = await create(RoomClass);
    pass(1000);
    return [doover.status().headTick, doover.status().state];
  };

  test("with onUncaughtException, in a class's first room too", async () => {
    const Guarded = class extends pitch() {
      onUncaughtException() {}
    };
    expect(await ticksAfterOneSecond(Guarded)).toEqual([20, "recording"]);
    expect(await ticksAfterOneSecond(Guarded)).toEqual([20, "recording"]);
  });

  test("in a subclass of a room that has already run", async () => {
    const store = new MemoryTapeStore();
    const Base = pitch({ store });
    await create(Base);
    expect(await ticksAfterOneSecond(class extends Base {})).toEqual([20, "recording"]);
    await until(async () => (await store.list()).length === 2);
  });

  test("S2: by hand, tick 0 has what changed after onCreate", async () => {
    const { room, doover } = await create(pitch({ autoArm: false }));
    pass(500);
    await doover.arm();
    pass(500);
    expect((await doover.seek(0)).headTimeMs).toBe(500);
    expect([room.state.steps, room.clock.elapsedTime]).toEqual([10, 500]);
  });
});

describe("disposal", () => {
  test("C2 P5: it cancels a scrub and saves the tape, without client.auth", async () => {
    const store = new MemoryTapeStore();
    const lines: any[] = [];
    const logger = pino({}, { write: (line) => lines.push(JSON.parse(line)) });
    let stepsAtDispose = 0;
    const game = await create(
      class extends pitch({ store, logger }) {
        logins: unknown[] = [];
        onAuth() {
          return { jwt: "signed-and-sealed" };
        }
        onJoin(client: any) {
          this.logins.push(client.auth);
        }
        onDispose() {
          stepsAtDispose = this.state.steps;
        }
      },
    );
    const { remote } = await game.join();
    pass(1000);
    const { tapeId } = await remote.run("seek 3");
    await game.room.disconnect();
    expect(stepsAtDispose).toBe(20);
    const source = await store.open(tapeId!);
    const tape = await openTape(source);
    expect([tape.info.complete, await tape.stateAt(tape.info.headTick)]).toMatchObject([
      true,
      { steps: 20 },
    ]);
    expect(await inflatedText(source)).not.toContain("signed-and-sealed");
    expect(new Set(lines.map((line) => line.roomId))).toEqual(new Set([game.room.roomId]));
  });

  test("P3: a room that nobody joined leaves no tape", async () => {
    const store = new MemoryTapeStore();
    const { room } = await create(pitch({ store }));
    pass(6000);
    await room.disconnect();
    expect(await store.list()).toEqual([]);
  });
});

test("a killcam holds the last seconds of the state, and none of the room's own fields", async () => {
  const game = await create(pitch());
  const { remote, id } = await game.join();
  const clip = new Promise<any>((resolve) => remote.on("clip", resolve));
  pass(5000);
  await game.doover.killcam(game.room.clients.get(id), { seconds: 2, label: "ouch" });
  const { label, bytes } = await clip;
  const tape = await openTape(bytes);
  expect([label, tape.info.firstTick, tape.info.headTick]).toEqual(["ouch", 60, 100]);
  expect(await tape.worldAt(100)).toEqual({ state: game.room.state.toJSON() });
});
