import { Room } from "@colyseus/core";
import { Callbacks, Schema, StateView, createPool, schema, t, type, view } from "@colyseus/schema";
import { expect, test } from "vitest";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";
import { has } from "../../support/version.js";

const create = useLiveRooms();
const Dot = schema({ n: t.int32() }, "Dot");

/** Before Schema 5, a game writes its own. */
const poolOfDots = (): any => (has.newest ? createPool(Dot, { preallocate: 1 }) : new Pool());

class Pool {
  free = [new Dot()];
  acquire() {
    return this.free.pop() ?? new Dot();
  }
  release(dot: any) {
    this.free.push(dot);
  }
}

async function roomWith(
  makeState: () => object,
  options = {},
  onJoin = (_room: any, _client: any) => undefined as unknown,
) {
  const game = await create(
    class extends Room {
      plugins = withDoOver(options);
      onCreate() {
        this.state = makeState();
        this.setSimulationInterval(() => undefined, 50);
      }
      onJoin(client: unknown) {
        onJoin(this, client);
      }
    },
  );
  const player = await game.join();
  const tick = async (change: (state: any) => unknown = () => undefined) => {
    change(game.room.state);
    pass(50);
    await game.settle();
  };
  const run = async (...texts: string[]) => {
    for (const text of texts) await player.remote.run(text);
    await game.settle();
    return player.room.state.toJSON();
  };
  return { ...game, player, tick, run };
}

test("S1: every kind of field comes back from a value that is not its default", async () => {
  const types = [
    "int8",
    "uint8",
    "int16",
    "uint16",
    "int32",
    "uint32",
    "int64",
    "uint64",
    "float32",
    "float64",
    "number",
  ] as const;
  const All = schema(
    {
      ...Object.fromEntries(types.map((name) => [name, (t[name]() as any).default(1)])),
      big: t.bigint64().default(1n),
      text: t.string().default("a"),
      flag: t.boolean().default(false),
      quiet: t.number().noSync().default(1),
      ...(has.newest && {
        angle: t.quantized({ min: 0, max: 10, bits: 16 }),
        flash: t.number().patchOnly(),
        fixed: t.number().fullStateOnly(),
        loose: t.number().unreliable(),
      }),
    },
    "All",
  );
  const fill = (n: number) => (state: any) =>
    Object.assign(
      state,
      Object.fromEntries(
        [...types, "angle", "quiet", "flash", "fixed", "loose"].map((name) => [name, n]),
      ),
      { big: BigInt(n), text: `t${n}`, flag: n === 3 },
    );
  const game = await roomWith(() => new All());
  await game.tick(fill(3));
  const before = game.room.state.toJSON();
  await game.tick(fill(7));
  const changeQuietly = (state: any) =>
    has.newest ? state.untracked(() => (state.float32 = 0.1)) : (state.float32 = 0.1);
  await game.tick(changeQuietly);
  expect(await game.run("seek 1")).toEqual(before);
  expect([game.room.state.toJSON(), game.room.state.quiet]).toEqual([before, 3]);
  await game.run("cancel");
  expect([game.room.state.float32, game.room.state.quiet]).toEqual([0.1, 7]);
  expect(game.player.room.state[has.newest ? "fixed" : "int8"]).toBe(7);
});

test("decorated classes, with inheritance, constructor arguments and unsynced fields", async () => {
  class Animal extends Schema {
    declare legs: number;
    mood = { hungry: false };
    constructor(legs: number) {
      super();
      this.legs = legs;
    }
  }
  class Bird extends Animal {
    declare song: string;
  }
  class Zoo extends Schema {
    declare star: Animal;
    declare keeper: string;
  }
  type("uint8")(Animal.prototype, "legs");
  type("string")(Bird.prototype, "song");
  type(Animal)(Zoo.prototype, "star");
  type("string")(Zoo.prototype, "keeper");
  view()(Zoo.prototype, "keeper");
  const game = await roomWith(() => new Zoo());
  const bird = Object.assign(new Bird(2), { song: "tweet" });
  await game.tick((zoo) => Object.assign(zoo, { star: bird, keeper: "hidden" }));
  await game.tick(
    (zoo) => ((zoo.star = new Animal(4)), (bird.song = "gone"), (bird.mood.hungry = true)),
  );
  expect(await game.run("seek 1", "commit")).toEqual({ star: { legs: 2, song: "tweet" } });
  expect(game.room.state.star).toBe(bird);
  expect(bird.mood.hungry).toBe(false);
});

test("a synced field that Schema cannot see is refused at arm, by name", async () => {
  class Shadowed extends Schema {
    hp = 1;
  }
  type("uint8")(Shadowed.prototype, "hp");
  const { doover } = await create(
    class extends Room {
      state = new Shadowed();
      plugins = withDoOver({ autoArm: false });
    },
  );
  await expect(doover.arm()).rejects.toMatchObject({
    code: "unsupported",
    message: expect.stringContaining("Shadowed.hp"),
  });
});

test("a seek is refused, and no room is disturbed, when a shared pool has passed an entity on", async () => {
  const State = schema({ dots: t.map(Dot) }, "Pooled");
  const pool = poolOfDots();
  const [ours, theirs] = [await roomWith(() => new State()), await roomWith(() => new State())];
  const dot = pool.acquire().assign({ n: 1 });
  await ours.tick((state) => state.dots.set("a", dot));
  await ours.tick((state) => state.dots.delete("a"));
  pool.release(dot);
  await theirs.tick((state) => state.dots.set("b", pool.acquire().assign({ n: 100 })));
  await expect(ours.room.plugins.doover.seek(1)).rejects.toThrow(/Dot .* is now in another room/);
  await theirs.tick(() => dot.n++);
  expect(await ours.run("cancel")).toEqual({ dots: {} });
  expect(await theirs.run()).toEqual({ dots: { b: { n: 101 } } });
});

test("a pool is rewound, and hands out the same instances again", async () => {
  const State = schema({ dots: t.map(Dot) }, "Pooled");
  const game = await roomWith(() => new State());
  const { room } = game;
  room.pool = poolOfDots();
  const spawn = (key: string, n: number) =>
    game.tick((state) => state.dots.set(key, room.pool.acquire().assign({ n })));
  const despawn = (key: string) =>
    game.tick((state) => {
      const dot = state.dots.get(key);
      state.dots.delete(key);
      room.pool.release(dot);
    });
  await spawn("a", 1);
  const dot = room.state.dots.get("a");
  await despawn("a");
  await spawn("b", 2);
  expect(await game.run("seek 1")).toEqual({ dots: { a: { n: 1 } } });
  expect(await game.run("seek 3", "seek 2", "commit", "resume")).toEqual({ dots: {} });
  await spawn("c", 3);
  expect([room.state.dots.get("c") === dot, await game.run()]).toEqual([
    true,
    { dots: { c: { n: 3 } } },
  ]);
});

test.runIf(has.newest).each([
  ["to everyone", () => undefined],
  [
    "to a subscribed view",
    (room: any, client: any) =>
      (client.view = new StateView()).subscribe(room.state.dots).subscribe(room.state.named),
  ],
])("streamed collections, %s", async (_how, onJoin) => {
  const State = schema({ dots: t.stream(Dot), named: t.map(Dot).stream() }, "Streamed");
  const game = await roomWith(() => new State(), {}, onJoin);
  const { state } = game.room;
  const add = (n: number) =>
    game.tick(() => (state.dots.add(new Dot({ n })), state.named.set(`k${n}`, new Dot({ n }))));
  const history = [state.toJSON()];
  for (const change of [
    () => add(1),
    () => add(2),
    () => game.tick(() => (state.dots.remove(state.dots.toArray()[0]), state.named.delete("k1"))),
    () => add(3),
  ]) {
    await change();
    history.push(state.toJSON());
  }
  for (const tick of [2, 4, 1, 3, 2]) expect(await game.run(`seek ${tick}`)).toEqual(history[tick]);
  await game.run("commit", "resume");
  await add(9);
  await game.tick(() => (state.dots.toArray()[0].n = 50));
  await game.tick(() => state.named.delete("k2"));
  expect(await game.run()).toEqual(state.toJSON());
});

test("this.state can be replaced mid-match, and a rewind puts the old one back", async () => {
  const State = schema({ level: t.int8(), dots: t.array(Dot) }, "Level");
  const level = (n: number) => new State({ level: n, dots: [new Dot({ n })] as any });
  const game = await roomWith(() => level(1));
  const first = game.room.state;
  await game.tick();
  await game.tick(() => (game.room.state = level(2)));
  await game.tick((state) => state.dots.push(new Dot({ n: 5 })));
  expect(await game.run()).toEqual({ level: 2, dots: [{ n: 2 }, { n: 5 }] });
  expect(await game.run("seek 1")).toEqual({ level: 1, dots: [{ n: 1 }] });
  expect((await game.run("cancel")).level).toBe(2);
  await game.run("seek 1", "commit", "resume");
  expect(game.room.state).toBe(first);
  await game.tick((state) => state.dots[0].n++);
  await game.join();
  await game.agree();
  expect(await game.run()).toEqual({ level: 1, dots: [{ n: 2 }] });
});

test("S13: items that stay in a list keep their objects and callbacks, whatever comes back between them", async () => {
  const State = schema({ dots: t.array(Dot) }, "Row");
  const game = await roomWith(
    () => new State({ dots: [0, 1, 2, 3].map((n) => new Dot({ n })) as any }),
  );
  await game.tick();
  await game.tick((state) => state.dots.splice(1, 1));
  await game.tick((state) => state.dots.shift());
  await game.tick((state) => (state.dots.push(new Dot({ n: 4 })), (state.dots[0].n = 20)));
  const { room } = game.player;
  const kept = room.state.dots[0];
  const heard: string[] = [];
  const callbacks: any = Callbacks.get(room);
  callbacks.onAdd("dots", (dot: any) => heard.push(`+${dot.n}`), false);
  callbacks.onRemove("dots", (dot: any) => heard.push(`-${dot.n}`));
  callbacks.listen(kept, "n", (n: number) => heard.push(`=${n}`), false);
  expect(await game.run("seek 1", "commit", "resume")).toEqual({
    dots: [0, 1, 2, 3].map((n) => ({ n })),
  });
  expect(room.state.dots[2]).toBe(kept);
  await game.tick((state) => (state.dots[2].n = 7));
  expect(heard).toEqual(["-4", "+0", "+1", "=2", "=7"]);
});

test("S12: a set is right for a client that joined after a rewind had left a gap in it", async () => {
  const State = schema({ tags: t.set("string") }, "Tagged");
  const game = await roomWith(() => new State());
  for (const tag of "abc") await game.tick((state) => state.tags.add(tag));
  await game.run("seek 1", "commit", "resume");
  for (const tag of "de") await game.tick((state) => state.tags.add(tag));
  const late = await game.join();
  await game.run("seek 2");
  expect(late.room.state.toJSON()).toEqual({ tags: ["a", "d"] });
});

test("a number that was unset is zeroed first, for decoders that ignore the deletion of one", async () => {
  const State = schema({ score: t.int32(), title: t.string() }, "Unset");
  const game = await roomWith(() => new State());
  await game.tick();
  await game.tick((state) => state.assign({ score: 9, title: "late" }));
  const heard: unknown[] = [];
  for (const field of ["score", "title"])
    (Callbacks.get(game.player.room) as any).listen(
      field,
      (value: unknown) => heard.push([field, value]),
      false,
    );
  expect(await game.run("seek 1")).toEqual({});
  expect(heard).toEqual([
    ["score", 0],
    ["score", undefined],
    ["title", undefined],
  ]);
});

test("S17: a view's tags come back as they were, whether Schema takes them for masks or for numbers", async () => {
  const Card = schema(
    { one: t.string().view(1), two: t.string().view(2), three: t.string().view(3) },
    "Card",
  );
  const State = schema({ card: t.ref(Card) }, "Table");
  const game = await roomWith(
    () => new State({ card: new Card({ one: "1", two: "2", three: "3" }) }),
    {},
    (_room, client) => (client.view = new StateView()),
  );
  const [{ view: sight }] = game.room.clients;
  const history = [await game.run()];
  for (const tag of [1, 2, 3]) {
    await game.tick((state) => sight.add(state.card, tag));
    history.push(await game.run());
  }
  expect(history[3]).toEqual({ card: { one: "1", two: "2", three: "3" } });
  for (const tick of [2, 0, 3, 1]) {
    expect(await game.run(`seek ${tick}`)).toEqual(history[tick]);
    await game.agree();
  }
});

test("S17: a card that was shown only in a discarded future is hidden when it is dealt again", async () => {
  const State = schema({ hidden: t.map(Dot).view() }, "Dealt");
  const game = await roomWith(
    () => new State(),
    {},
    (_room, client) => (client.view = new StateView()),
  );
  const [{ view: sight }] = game.room.clients;
  const [mine, card] = (game.room.deck = [new Dot({ n: 1 }), new Dot({ n: 77 })]);
  await game.tick((state) => (state.hidden.set("mine", mine), sight.add(mine)));
  await game.tick((state) => (state.hidden.set("card", card), sight.add(card)));
  await game.tick((state) => state.hidden.delete("card"));
  await game.run("seek 1", "commit", "resume");
  await game.tick((state) => state.hidden.set("card", card));
  expect(await game.run()).toEqual({ hidden: { mine: { n: 1 } } });
});

test.each([
  ["Root.refCount", (room: any) => room._serializer.encoder.root, "refCount"],
  ["SchemaSerializer.needFullEncode", (room: any) => room._serializer, "needFullEncode"],
])("a Schema without %s is refused at arm", async (name, ownerOf, member) => {
  const { room, doover } = await create(
    class extends Room {
      state = new Dot();
      plugins = withDoOver({ autoArm: false });
    },
  );
  delete ownerOf(room)[member];
  await expect(doover.arm()).rejects.toMatchObject({
    code: "unsupported",
    message: expect.stringContaining(`no ${name}. DoOver supports Colyseus 0.16`),
  });
});

test("an excluded synced field stays on the tape but is not rewound", async () => {
  const State = schema({ n: t.int8(), chat: t.array("string") }, "Chatty");
  const game = await roomWith(() => new State({ n: 0 }), { exclude: ["state.chat"] });
  await game.tick();
  await game.tick((state) => (state.n++, state.chat.push("gg")));
  expect(await game.run("seek 1", "commit")).toEqual({ n: 0, chat: ["gg"] });
});

test.runIf(has.newest)(
  "C4: inputs sent in a long pause are decoded and acknowledged, but never reach the game",
  async () => {
    const Input = schema({ dx: t.int8() }, "Input");
    const State = schema({ dots: t.map(Dot) }, "Predicted");
    const game = await create(
      class extends Room {
        state = new State();
        inputs: any = this.defineInput(Input);
        lag = this.allowRewindState();
        plugins = withDoOver();
        onCreate() {
          this.lag.attachAll(this.state.dots, { fields: ["n"] });
          this.setFixedTimestep(
            () =>
              this.state.dots.forEach((dot, id) => {
                for (const input of this.inputs.get(id)) dot.n += input.dx;
              }),
            20,
          );
        }
        onJoin(client: any) {
          this.state.dots.set(client.sessionId, new Dot({ n: 0 }));
        }
      },
    );
    const { room, remote, id } = await game.join();
    const input = room.input();
    const send = async (dx: number, times: number) => {
      for (let i = 0; i < times; i++) {
        input.data.dx = dx;
        input.send();
        await game.settle();
        pass(50);
      }
      await game.settle();
    };
    const dot = game.room.state.dots.get(id);
    await send(1, 20);
    await remote.run("seek 10");
    await send(5, 50);
    expect([dot.n, input.pendingCount]).toEqual([10, 0]);
    await remote.run("commit");
    expect(game.room.lag.at(10_000).value(dot, "n")).toBe(10);
    await remote.run("resume");
    await send(5, 2);
    expect([
      dot.n,
      room.state.dots.get(id).n,
      input.pendingCount,
      room.clock.lastServerTime(),
    ]).toEqual([20, 20, 0, 600]);
    expect(game.room.lag.at(500).value(dot, "n")).toBe(10);
  },
);

test("another room that the state points at is not rewound", async () => {
  const other = (await create(class extends Room {})).room;
  const game = await roomWith(() => Object.assign(new Dot({ n: 0 }), { other }));
  await game.tick(() => (other.visits = 1));
  await game.tick((state) => (state.n = other.visits = 2));
  await game.doover.step(-1);
  expect([game.room.state.n, other.visits]).toEqual([0, 2]);
});

test("a field that a failed restore set for a moment stays unset on clients", async () => {
  const game = await roomWith(() => new (schema({ note: t.string() }, "Noted"))());
  let breaks = false;
  game.doover.slice("engine", {
    capture: () => ({ note: game.room.state.note }),
    restore() {
      if (!breaks) return;
      breaks = false;
      throw new Error("The engine broke.");
    },
  });
  await game.tick();
  await game.tick((state) => (state.note = "set"));
  await game.tick();
  expect(await game.run("step -2")).toEqual({});
  breaks = true;
  await expect(game.doover.step(1)).rejects.toMatchObject({ code: "restore_failed" });
  expect(await game.run()).toEqual({});
});
