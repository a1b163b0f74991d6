import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { MapSchema, schema, t } from "@colyseus/schema";
import { seeded } from "./measure.js";

/** A game without a room. `step` writes to the state that it is given, so that it can be a draft. */
export interface World {
  state: any;
  step(state: any): void;
}

export interface WorldKind {
  name: string;
  form: "Schema" | "plain" | "typed";
  hz: number;
  /** Where a recorded world ends. */
  ticks?: number;
  make(): World;
}

const isSchema = (state: any) => typeof state.toJSON === "function";
export const plainOf = (state: any) => (isSchema(state) ? state.toJSON() : state);
export const copyOf = (state: any) => (isSchema(state) ? state.toJSON() : structuredClone(state));

const Entity = schema(
  {
    x: t.float64(),
    y: t.float64(),
    vx: t.float64(),
    vy: t.float64(),
    health: t.uint8(),
    team: t.uint8(),
    name: t.string(),
    alive: t.boolean(),
  },
  "Entity",
);
export const Field = schema({ entities: t.map(Entity) }, "Field");

/** Entities of 8 fields. Those that move go in straight lines, in doubles; `churn` are replaced each tick. */
export function entities(form: "Schema" | "plain", count: number, share: number, churn = 0) {
  const make = (): World => {
    const random = seeded(7);
    const state: any = form === "Schema" ? new Field() : { entities: new Map() };
    let next = 0;
    const spawn = (into: any) => {
      const name = `e${next++}`;
      const [x, y, vx, vy] = [random() * 1e3, random() * 1e3, random() * 9 - 4, random() * 9 - 4];
      const fields = { x, y, vx, vy, health: 100, team: next % 4, name, alive: true };
      into.entities.set(name, form === "Schema" ? new Entity(fields) : fields);
      return name;
    };
    const names = Array.from({ length: count }, () => spawn(state));
    const moving = names.map((_, i) => i).slice(0, count * share);
    const step = (state: any) => {
      for (let i = 0; i < churn; i++) {
        const at = Math.floor(random() * count);
        state.entities.delete(names[at]);
        names[at] = spawn(state);
      }
      for (const i of moving) {
        const entity = state.entities.get(names[Math.round(i / share)]);
        entity.x += entity.vx / 60;
        entity.y += entity.vy / 60;
      }
    };
    return { state, step };
  };
  const what = churn ? `${churn} replaced each tick` : `${share * 100}% moving`;
  return { name: `${count.toLocaleString("en-US")} ${form}, ${what}`, form, hz: 60, make };
}

export const grid: WorldKind = {
  name: "A million bytes, 5 writes each tick",
  form: "typed",
  hz: 60,
  make() {
    const random = seeded(7);
    const cells = Uint8Array.from({ length: 1e6 }, (_, i) => (i >> 7) % 5);
    const step = (state: any) => {
      for (let i = 0; i < 5; i++) state.cells[Math.floor(random() * 1e6)] = random() * 256;
    };
    return { state: { cells }, step };
  },
};

const place = { owner: t.uint8(), x: t.uint8(), y: t.uint8() };
const Yard = schema(place, "Yard");
const Ship = schema({ ...place, cargo: t.float64() }, "Ship");
const Halite = schema(
  { banks: t.array("float64"), cells: t.array("float64"), yards: t.map(Yard), ships: t.map(Ship) },
  "Halite",
);
const Person = schema({ x: t.float64(), y: t.float64(), z: t.float64() }, "Person");
const Corridor = schema({ people: t.map(Person) }, "Corridor");
const CLASSES: Record<string, any> = { yards: Yard, ships: Ship, people: Person };

/** Writes what differs from a recorded frame, as a game would. */
function follow(state: any, frame: any) {
  for (const part in frame) {
    const [live, wanted] = [state[part], frame[part]];
    if (Array.isArray(wanted)) {
      for (let i = 0; i < wanted.length; i++) {
        if (i === live.length) live.push(wanted[i]);
        else if (live[i] !== wanted[i]) live[i] = wanted[i];
      }
      continue;
    }
    for (const id of [...live.keys()]) if (!(id in wanted)) live.delete(id);
    for (const id in wanted) {
      const [entity, fields] = [live.get(id), wanted[id]];
      if (entity) Object.assign(entity, fields);
      else live.set(id, live instanceof MapSchema ? new CLASSES[part](fields) : { ...fields });
    }
  }
}

export function realWorlds(data: string | undefined, form: "Schema" | "plain") {
  if (!data) return [];
  const sources = [
    ["Halite", 10, Halite, () => ({ banks: [], cells: [], yards: new Map(), ships: new Map() })],
    ["Corridor", 25, Corridor, () => ({ people: new Map() })],
  ] as const;
  return sources.map(([title, hz, State, empty]) => {
    const text = gunzipSync(readFileSync(join(data, `${title.toLowerCase()}.jsonl.gz`))).toString();
    const frames = JSON.parse(`[${text.trim().replaceAll("\n", ",")}]`) as unknown[];
    const make = (): World => {
      const state = form === "Schema" ? new State() : empty();
      let tick = 0;
      follow(state, frames[0]);
      // Past its end it plays backwards, and then forwards again.
      const last = frames.length - 1;
      const next = () => frames[last - Math.abs(last - (++tick % (2 * last)))];
      return { state, step: (state) => follow(state, next()) };
    };
    return { title, name: `${title}, ${form}`, form, hz, ticks: frames.length - 1, frames, make };
  });
}
