import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { schemaModel } from "../../server/schema/model.js";
import { record } from "../support/recording.js";
import { installSet } from "./colyseus/install.js";

/** The CommonJS build, which is not the copy that DoOver's own imports get here. */
function load(set?: string) {
  const folder = fileURLToPath(new URL(set ? `colyseus/${set}/` : "./", import.meta.url));
  if (set) installSet(folder);
  return createRequire(folder)("@colyseus/schema");
}

const VERSIONS = { 3: load("0.16"), 4: load("0.17"), 5: load() };

type Declare = (library: any, name: string, fields: Record<string, any>) => any;

const classNamed = (library: any, name: string) =>
  Object.defineProperty(class extends library.Schema {}, "name", { value: name });

const asBuilder = ({ t }: any, type: any) => {
  if (typeof type === "string") return t[type]();
  const [[kind, child]] = Object.entries(type);
  return t[kind](child);
};

const STYLES: Record<string, Declare> = {
  decorators(library, name, fields) {
    const Class = classNamed(library, name);
    for (const [key, type] of Object.entries(fields)) library.type(type)(Class.prototype, key);
    return Class;
  },
  defineTypes: (library, name, fields) => library.defineTypes(classNamed(library, name), fields),
  "schema()"(library, name, fields) {
    const built = Object.entries(fields).map(([key, type]) => [
      key,
      library.t ? asBuilder(library, type) : type,
    ]);
    return library.schema(Object.fromEntries(built), name);
  },
};

/** Plays one match with an encoder and a decoder of the game's own. */
async function play(library: any, declare: Declare) {
  const Unit = declare(library, "Unit", { hp: "int16", note: "string" });
  const Army = declare(library, "Army", {
    turn: "number",
    units: { map: Unit },
    line: { array: Unit },
    flags: { set: "string" },
    loot: { collection: "uint8" },
  });
  const state = Object.assign(new Army(), {
    units: new library.MapSchema(),
    line: new library.ArraySchema(),
    flags: new library.SetSchema(),
    loot: new library.CollectionSchema(),
  });
  const encoder = new library.Encoder(state);
  const decoder = new library.Decoder(new Army());
  const sync = () => {
    decoder.decode(encoder.encode());
    encoder.discardChanges();
    return decoder.state.toJSON();
  };
  const match = await record(state);
  const history = [sync()];
  const step = (tick: number) => {
    const unit = () => Object.assign(new Unit(), { hp: tick, path: [tick] });
    state.turn = tick;
    state.units.set(`u${tick}`, unit());
    state.units.delete(`u${tick - 3}`);
    if (tick > 1) state.units.get(`u${tick - 1}`).note = `hit at ${tick}`;
    if (tick % 4 === 0) state.line.shift();
    else state.line.push(unit());
    state.flags.add(`f${tick}`);
    state.loot.add(tick);
    history[tick] = sync();
  };
  match.play(12, step);
  return { ...match, state, history, sync, step, Unit };
}

describe.each(Object.entries(VERSIONS))("Schema %s", (_version, library) => {
  describe.each(Object.entries(STYLES))("with %s", (_style, declare) => {
    test("a Recording keeps the game's own decoder right through seeks, a commit and more play", async () => {
      const match = await play(library, declare);
      for (const tick of [9, 0, 12, 3, 6]) {
        await match.recording.seek(tick);
        expect([match.state.toJSON(), match.sync()]).toEqual([
          match.history[tick],
          match.history[tick],
        ]);
      }
      await match.recording.commit();
      await match.recording.resume();
      match.play(4, match.step);
      expect([match.history[10], match.errors]).toEqual([match.state.toJSON(), []]);
    });

    test("its tape has the same nodes as one of Schema 5", async () => {
      const worlds = [];
      for (const match of [
        await play(library, declare),
        await play(VERSIONS[5], STYLES.decorators),
      ]) {
        await match.recording.stop();
        const tape = await match.tape();
        // `code` stands for the source of the game's class, which each way of declaring it changes.
        const typesOf = (world: any) =>
          [...world.values()]
            .map((node) => ({ ...node.type, code: undefined }))
            .filter(({ kind }) => kind.startsWith("schema"));
        worlds.push([await tape.stateAt(11), await (tape as any).read(11, undefined, typesOf)]);
      }
      expect(worlds[0][1].length).toBeGreaterThan(5);
      expect(worlds[0]).toEqual(worlds[1]);
    });

    test("an instance that is made without its constructor is tracked", async () => {
      const { state, sync, Unit } = await play(library, declare);
      state.units.set("made", Object.assign(schemaModel.instantiate(Unit)!, { hp: 5 }));
      expect(sync().units.made).toEqual({ hp: 5 });
    });
  });
});

test.each([3, 4] as const)(
  "Schema %i: an array that is used as a sparse grid keeps its holes",
  async (version) => {
    const library = VERSIONS[version];
    const Grid = STYLES.decorators(library, "Grid", { tiles: { array: "uint8" } });
    const state = Object.assign(new Grid(), { tiles: new library.ArraySchema() });
    const encoder = new library.Encoder(state);
    const match = await record(state);
    match.play(3, (tick) => (state.tiles[tick * 3] = tick));
    await match.recording.seek(2);
    expect(Object.entries(state.tiles.toArray())).toEqual([
      ["3", 1],
      ["6", 2],
    ]);
    const decoder = new library.Decoder(new Grid());
    decoder.decode(encoder.encodeAll());
    expect(decoder.state.toJSON()).toEqual({ tiles: [1, 2] });
  },
);
