import { outline, picture } from "../support/graphs.js";
import type { Game, Rig } from "./game.js";

/** Which of a state's fields to write down. A `StateView` is one. */
interface Sight {
  has(object: unknown): boolean;
  hasTag(object: unknown, tag: number): boolean;
}
const ALL: Sight = { has: () => true, hasTag: () => true };
const PUBLIC: Sight = { has: () => false, hasTag: () => false };

const item = (it: any) => (it ? `${it.n}/${it.note}/${it.shine}` : "none");
const items = (list: any) => [...(list ?? [])].map(item);
/** Clients keep maps and sets in the wire's order, so these are sorted. */
const entries = (map: any, show: (value: any) => unknown) =>
  [...(map ?? [])].map(([key, value]) => `${key}=${show(value)}`).sort();

export const companyOf = (state: any) => entries(state.present, String).join();

/** A state as text, but for who is present. It reads the server's objects and a client's alike. */
export function describe(state: any, sight = ALL) {
  const seen = (list: any) => [...(list ?? [])].filter((it) => sight.has(it));
  const unit = (it: any) =>
    it &&
    JSON.stringify([
      it.x,
      it.alive,
      item(it.held),
      items(it.bag),
      entries(it.scores, String),
      sight.has(it) ? it.secret : null,
      sight.hasTag(it, 2) ? it.plan : null,
      sight.has(it) ? items(seen(it.hand)) : [],
    ]).replaceAll('"', "");
  return JSON.stringify({
    round: state.round,
    units: entries(state.units, unit),
    floor: items(state.floor),
    cells: [...(state.cells ?? [])],
    tags: [...(state.tags ?? [])].sort(),
    chest: items(state.chest).sort(),
    heap: items(state.heap).sort(),
    named: entries(state.named, item),
    hidden: entries(
      [...(state.hidden ?? [])].filter(([, it]) => sight.has(it)),
      item,
    ),
    boss: unit(state.boss),
  });
}

/** Every Schema instance, in a fixed order. */
export function schemasOf({ state, stash }: Game) {
  const units = [...state.units.values(), state.boss].filter(Boolean);
  const lists = [state.floor, state.chest, state.heap, state.named.values(), state.hidden.values()];
  const carried = units.flatMap((unit) => [unit.held, ...unit.bag, ...unit.hand]);
  return [...units, ...lists.flatMap((list) => [...list]), ...carried, ...stash].filter(Boolean);
}

/** A state's JSON with its order, but for who is present. `toJSON` puts a subclass's fields first, and a tape last. */
export const jsonOf = (state: object) =>
  JSON.stringify({ ...state, present: undefined }).replace(/\{("shine":[^,]+),([^}]*)/g, "{$2,$1");

export function valuesOf(room: Game, rig: Rig, schemas = schemasOf(room)) {
  return {
    state: jsonOf(room.state.toJSON()),
    unsynced: schemas.map((it) => `${it.wear}/${it.cooldown}`).join(),
    stash: items(room.stash).join(),
    alarms: [...room.alarms].join(" "),
    draws: room.draws,
    clockMs: room.clockMs,
    aimMs: room.aim.atMs,
    engine: rig.engine,
  };
}

/** A deep copy of a game, made without any of DoOver's code. */
export interface Copy {
  values: ReturnType<typeof valuesOf>;
  company: string;
  plain: { objects: ReturnType<typeof picture>; text: string };
  schemas: unknown[];
  aim: object;
  /** What each player with a view may see. Under "", what anyone may. */
  sights: Map<string, string>;
}

/** `plain` is an earlier copy of the plain graph, if the game has not touched it since. */
export function copyOf(
  room: Game,
  rig: Rig,
  views: [string, Sight | undefined][],
  plain = { objects: picture(room.plain), text: outline(room.plain) },
): Copy {
  const schemas = schemasOf(room);
  const sights = new Map([["", describe(room.state, PUBLIC)]]);
  for (const [id, view] of views) if (view) sights.set(id, describe(room.state, view));
  const company = companyOf(room.state);
  return { values: valuesOf(room, rig, schemas), company, plain, schemas, aim: room.aim, sights };
}
