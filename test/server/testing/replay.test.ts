import { Room, definePlugins } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { MemoryTapeStore, Recording } from "doover";
import { DoOver } from "doover/colyseus";
import { openTape } from "doover/tape";
import { checkDeterminism, replay, replayRoom } from "doover/testing";
import { describe, expect, test } from "vitest";
import { runReplayTest } from "../../../server/testing/replay-test.js";
import { CardGame } from "../colyseus/styles.js";
import { bytesIn, doOver, record } from "./recorded.js";
import { Coins, FixedCoins, GenerousCoins } from "./rooms/coins.js";

const EXACT = { divergence: null, endMatches: true, threw: null };
const Count = schema({ n: t.float64().default(0) }, "Count");

/** Coin a at tick 11, b at 21, and b again at 31, which throws. */
const crash = await record(Coins, async (match) => {
  const player = await match.join();
  for (const id of ["a", "b"]) {
    await match.run(10);
    player.send("take", id);
  }
  await match.run(10);
  expect(() => player.send("take", "b")).toThrow(TypeError);
  await match.run(10);
});

describe("a crash", () => {
  test("is on the tape, throws again at the same tick, and passes once fixed", async () => {
    const { result } = await replayRoom(Coins, crash.bytes);
    expect(result.recordedError).toMatchObject({ tick: 31, name: "TypeError" });
    expect(result).toMatchObject({ frames: 31, reproduced: true, threw: { tick: 31 } });
    expect(result.threw.stack).toContain("coins.ts");
    await expect(runReplayTest(Coins, crash.bytes, undefined, {})).rejects.toThrow(
      /threw at tick 31: TypeError.*as it did on the tape/,
    );
    const fixed = await replayRoom(FixedCoins, crash.bytes);
    expect(fixed.result).toMatchObject({ ...EXACT, reproduced: false, checked: fixed.result.of });
  });

  replay("a coin counts once", FixedCoins, crash.bytes, ({ room }) => {
    expect(room.state.score).toBe(2);
  });

  test.each(["step", "timer", "async message"])(
    "in a %s saves the tape by itself, and still reaches onUncaughtException",
    async (where) => {
      const heard: string[] = [];
      const fail = (here: string) => {
        if (here === where) throw new RangeError(here);
      };
      class Faulty extends Room {
        state = new Count();
        messages = { go: async () => (await null, fail("async message")) };
        onCreate() {
          this.clock.setTimeout(() => fail("timer"), 250);
          this.setFixedTimestep(({ tick }) => tick >= 4 && fail("step"), 20);
        }
        onUncaughtException(error) {
          heard.push(error.cause.message);
        }
      }
      await record(Faulty, async (match) => {
        const saved = new Promise<any>((resolve) => match.doover.on("tapeSaved", resolve));
        const player = await match.join();
        await match.run(4);
        player.send("go");
        await new Promise(setImmediate);
        await match.run(3);
        const tape = await openTape(
          await bytesIn(match.parts.context.store as any, (await saved).id),
        );
        expect(heard[0]).toBe(where);
        expect(tape.info.errors).toMatchObject([{ tick: 5, message: where }]);
        expect(match.doover.status().state).toBe("recording");
        expect((await replayRoom(Faulty, tape)).result.reproduced).toBe(true);
      });
    },
  );
});

test("a one-line change is reported at its tick and path, and fails a test only if strict", async () => {
  const { result } = await replayRoom(GenerousCoins, crash.bytes);
  expect(result).toMatchObject({
    divergedAt: 21,
    checked: 21,
    frames: result.of,
    endMatches: false,
  });
  expect(result.divergence).toEqual({ tick: 21, path: "state.score", recorded: 2, replayed: 3 });
  expect(result.endDiff).toMatchObject([{ path: "state.score", recorded: 2, replayed: 4 }]);
  await runReplayTest(GenerousCoins, crash.bytes, undefined, {});
  await expect(
    runReplayTest(GenerousCoins, crash.bytes, undefined, { strict: true }),
  ).rejects.toThrow("tick 21: state.score was 2, and is now 3");
});

test("async code goes on where it did when the fixed loop caught up in one go", async () => {
  class Late extends Room {
    state = new Count();
    wokeAt = 0;
    messages = {
      go: async () => {
        await new Promise((wake) => this.clock.setTimeout(wake, 100));
        this.wokeAt = this.state.n;
      },
    };
    onCreate() {
      this.setFixedTimestep(() => this.state.n++, 20);
    }
  }
  const { tape } = await record(Late, async (match) => {
    (await match.join()).send("go");
    await match.run(1);
    await match.run(1, 200);
    await match.run(2);
    expect(match.room.wokeAt).toBe(5);
  });
  expect((await replayRoom(Late, tape)).result).toMatchObject({
    ...EXACT,
    checked: tape.info.headTick,
  });

  class Changed extends Late {
    onCreate() {
      this.setFixedTimestep(({ tick }) => (this.state.n += tick === 2 ? 9 : 1), 20);
    }
  }
  const { divergence } = (await replayRoom(Changed, tape)).result;
  expect(divergence).toMatchObject({ tick: 3, path: "state.n", recorded: 3, replayed: 11 });
});

test("a crash that a do-over went back past stays with its take, and the replay says where", async () => {
  const { tape } = await record(Coins, async (match) => {
    const player = await match.join();
    await match.run(10);
    expect(() => player.send("take", "no such coin")).toThrow(TypeError);
    await match.run(2);
    await doOver(match, 5);
    await match.run(2);
  });
  expect(tape.info.errors).toEqual([]);
  expect(tape.info.takes.map(({ errors }) => errors.map(({ tick }) => tick))).toEqual([[11], []]);
  expect((await replayRoom(Coins, tape)).result.notes).toEqual([
    expect.stringMatching(/at tick 11 of take 1.*--take 1/),
  ]);
});

test("P5: a long `token` among the options stays off the tape, and a game piece does not", async () => {
  const { tape } = await record(Coins, async (match) => {
    await match.join({ token: "eyJhbGciOiJIUzI1NiJ9", jwt: "j", piece: { token: "hat" } });
    await match.run(1);
  });
  expect((await tape.inputs({ name: "join" }))[0].data.options).toEqual({
    token: "[redacted]",
    jwt: "[redacted]",
    piece: { token: "hat" },
  });
});

test("a room whose plugin is from another copy of the package is refused with that reason", async () => {
  class Foreign extends Coins {
    plugins = { doover: { pluginName: "doover" } } as any;
  }
  await expect(replayRoom(Foreign, crash.bytes)).rejects.toThrow("uses another copy of DoOver");
});

test("it stops at `until`, and goes on in pieces", async () => {
  const { room, result, play } = await replayRoom(FixedCoins, crash.tape, { until: 10 });
  expect([room.state.steps, room.state.score, result.endMatches]).toEqual([10, 0, null]);
  await play(11);
  expect([result.frames, room.state.score, room.plugins.doover.replaying]).toEqual([11, 1, true]);
  await expect(play(5)).rejects.toThrow("at tick 11 cannot go to 5");
  expect(await play()).toMatchObject(EXACT);
});

test("an idle step adds no note, and inputs of a discarded take stay with it", async () => {
  const { tape } = await record(Coins, async (match) => {
    const player = await match.join();
    await match.run(50);
    player.send("take", "a");
    await match.run(50);
    await doOver(match, 60);
    player.send("take", "c");
    await match.run(50);
  });
  const seen = async (take) =>
    (await tape.inputs({ take })).map(({ tick, name }) => `${tick} ${name}`);
  expect(await seen(1)).toEqual(["1 join", "51 message"]);
  expect(await seen(2)).toEqual(["1 join", "41 message", "91 leave", "91 tick"]);
  const { room, result } = await replayRoom(Coins, tape);
  expect([[...room.coins.keys()], result.divergence]).toEqual([["a", "b"], null]);
});

describe("P5", () => {
  class Vault extends Room {
    state = new Count();
    words = 0;
    name = "";
    messages = { say: (_client, { text }) => void (this.words += text.length) };
    onCreate({ size }) {
      this.state.n = size;
    }
    onAuth(_client, { name, password }) {
      if (password !== "hunter2") throw new Error("no");
      return { name, badge: "badge-9000" };
    }
    onJoin(client) {
      this.name = client.auth.name;
    }
  }

  test("redaction covers options, auth and messages, and the notes say what was left out", async () => {
    class Db {
      url = "db-address";
    }
    const { tape } = await record(
      Vault,
      async (match) => {
        const player = await match.join({ name: "Ann", password: "hunter2" });
        const payload = { text: "hello", card: { pin: "pin-1234" }, apiKey: "key-5678" };
        player.send("say", payload);
      },
      { redact: ["messages.say.card.pin", "options.code"] },
      { size: 3, code: "code-4321", db: new Db() },
    );
    const kept = JSON.stringify([tape.file.contents.header, await tape.inputs()]);
    expect(kept).toContain("hello");
    expect(kept).not.toMatch(/hunter2|badge-9000|pin-1234|key-5678|code-4321|db-address/);

    const { result } = await replayRoom(Vault, tape);
    expect(result.divergence).toMatchObject({ path: "name", recorded: "Ann" });
    const paths = ["options.db", "options.code", "options.password", "say.card.pin", "say.apiKey"];
    for (const path of [...paths, "the `auth` option"]) expect(result.notes.join()).toContain(path);
    const auth = ({ name }: any) => ({ name });
    expect((await replayRoom(Vault, tape, { auth })).result).toMatchObject(EXACT);
  });

  test("a message too big for the tape reaches the game, and is noted as lost", async () => {
    const { tape } = await record(Vault, async (match) => {
      const player = await match.join({ password: "hunter2" });
      player.send("say", { text: "x".repeat(2 ** 20 + 1) });
      expect(match.room.words).toBe(2 ** 20 + 1);
    });
    expect((await replayRoom(Vault, tape)).result.notes.join()).toContain("(message) was too big");
  });
});

test("side channels are handed back at their ticks, in any order, and are not asked again", async () => {
  const pending: any[] = [];
  class Shop extends Room {
    state = new Count();
    log: unknown[] = [];
    messages = {
      buy: async (_client, item) => {
        const ask = () => new Promise((resolve, reject) => pending.push({ resolve, reject }));
        const price = await this.plugins.doover
          .external("price", ask)
          .catch((error) => error.message);
        this.log.push([
          item,
          price,
          this.state.n,
          this.plugins.doover.external("pid", Math.random),
        ]);
      },
    };
    async onCreate() {
      this.log.push(await this.plugins.doover.external("stock", async () => Math.random()));
      this.setFixedTimestep(() => this.state.n++, 20);
    }
  }
  const { tape } = await record(Shop, async (match) => {
    const player = await match.join();
    for (const item of ["axe", "bow", "cap"]) player.send("buy", item);
    for (const answer of [
      () => pending[1].resolve(20),
      () => pending[0].reject(new Error("down")),
    ]) {
      await match.run(3);
      answer();
      await new Promise(setImmediate);
    }
    await match.run(3);
    await match.doover.step(-1);
    pending[2].resolve(30);
    await new Promise(setImmediate);
    await match.doover.cancel();
    await match.doover.resume();
    await match.run(3);
  });
  const { room, result } = await replayRoom(Shop, tape);
  expect(result).toMatchObject({ ...EXACT, notes: [] });
  expect(room.log.slice(1).map((entry: any) => entry.slice(0, 3))).toEqual([
    ["bow", 20, 3],
    ["axe", "down", 6],
    ["cap", 30, 9],
  ]);
  expect(pending).toHaveLength(3);
});

describe("a tape that does not begin with its room", () => {
  test("a late arm is rebuilt, and says so", async () => {
    const { tape } = await record(
      Coins,
      async (match) => {
        const player = await match.join();
        player.send("take", "a");
        await match.run(25);
        await match.doover.arm();
        player.send("take", "b");
        await match.run(25);
      },
      { autoArm: false },
    );
    const { room, result } = await replayRoom(Coins, tape);
    expect(result).toMatchObject({ ...EXACT, notes: [expect.stringContaining("was rebuilt")] });
    expect([room.state.score, room.state.steps]).toEqual([2, 50]);
  });

  test("so is a clip, and a match that was taken up from a tape", async () => {
    const clip = await crash.tape.copy({ fromTick: 15, toTick: 28 });
    expect((await replayRoom(Coins, clip)).result).toMatchObject({ ...EXACT, frames: 13 });
    const { tape } = await record(
      Coins,
      async (match) => {
        const player = await match.join();
        await match.doover.pause();
        await match.doover.load(crash.tape.info.id);
        await match.doover.seek(15);
        await match.doover.commit();
        await match.doover.resume();
        player.send("take", "c");
        await match.run(5);
      },
      { store: crash.store },
    );
    const { room, result } = await replayRoom(Coins, tape);
    expect([result.divergence, result.frames > 4, [...room.coins.keys()]]).toEqual([
      null,
      true,
      ["b"],
    ]);
  });
});

test("the game's own pauses and kicks are not done twice", async () => {
  class Strict extends Room {
    state = new Count();
    onCreate() {
      this.onMessage("break", () => this.plugins.doover.pause());
      this.setTimestep(() => ++this.state.n === 8 && this.kickClient(this.clients[0].sessionId));
    }
    onLeave() {
      this.state.n *= 10;
    }
    onBeforePatch() {
      if (this.state.n > 50) this.state.n += 0.5;
    }
  }
  const { tape } = await record(Strict, async (match) => {
    const player = await match.join();
    await match.run(3);
    player.send("break");
    await match.run(3);
    await match.doover.resume();
    await match.run(20);
  });
  const { room, result } = await replayRoom(Strict, tape);
  expect(result).toMatchObject(EXACT);
  expect(room.state.n).toBeGreaterThan(95);
});

test("the determinism check compares runs with each other", async () => {
  expect(await checkDeterminism(GenerousCoins, crash.tape)).toMatchObject({ ok: true, frames: 41 });
  let nextId = 0;
  class Numbered extends FixedCoins {
    last = 0;
    take() {
      this.last = ++nextId;
    }
  }
  expect((await checkDeterminism(Numbered, crash.tape, { runs: 2 })).difference).toEqual({
    ...{ run: 2, tick: 11, path: "last", first: 1, other: 2 },
  });
});

test("a tape without inputs, or of another room, is refused with the reason", async () => {
  const refusal = (RoomClass, tape) =>
    replayRoom(RoomClass, tape).catch((error) => `${error.code}: ${error.message}`);
  class Silent extends Coins {
    plugins = definePlugins([new DoOver({ recordInputs: false })]);
  }
  const { tape } = await record(Silent, (match) => match.join());
  expect(await tape.inputs()).toEqual([]);
  expect(await refusal(Coins, tape)).toMatch(/^wrong_tape: .* has no inputs/);
  expect(await refusal(Coins, await crash.tape.copy({ public: true }))).toMatch(/public copy/);
  expect(await refusal(CardGame, crash.tape)).toMatch(/^wrong_tape: .* another room \("Coins"\)/);
  const store = new MemoryTapeStore();
  const recording = new Recording({ world: {}, store });
  await recording.arm();
  await recording.stop();
  const { tapeId } = await recording.save();
  expect(await refusal(Coins, await bytesIn(store, tapeId))).toMatch(
    /not a room, and has no inputs/,
  );
});

test("an input of −0 is replayed as −0", async () => {
  const Stick = schema({ y: t.float32() }, "Stick");
  class Aiming extends Room {
    inputs: any = this.defineInput(Stick);
    angles: number[] = [];
    onCreate() {
      this.setFixedTimestep(() => {
        for (const { sessionId } of this.clients) {
          for (const { y } of this.inputs.get(sessionId)) this.angles.push(Math.atan2(y, -1));
        }
      }, 30);
    }
  }
  const { bytes } = await record(Aiming, async (match) => {
    const player = await match.join({});
    for (const y of [1, -0, 1, 0]) {
      player.input({ y });
      await match.run(1);
    }
  });
  const { room, result, dispose } = await replayRoom(Aiming, bytes);
  expect([result.divergedAt, room.angles[1], room.angles[3]]).toEqual([null, -Math.PI, Math.PI]);
  await dispose();
});
