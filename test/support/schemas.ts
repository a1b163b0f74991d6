import { $changes, StateView, schema, t } from "@colyseus/schema";
import type { Random } from "./random.js";
import { colyseusVersion, has } from "./version.js";

export const Item = schema(
  { n: t.float64(), note: t.string().optional(), wear: t.number().noSync().default(0) },
  "Item",
);
export const Gem = Item.extend(
  { shine: has.newest ? t.quantized({ min: 0, max: 1, bits: 8 }) : t.float64() },
  "Gem",
);
export const Unit = schema(
  {
    x: t.float64(),
    alive: t.boolean(),
    held: t.ref(Item).optional(),
    bag: t.array(Item),
    scores: t.map("int32"),
    secret: t.string().view(),
    plan: t.string().view(2),
    hand: t.array(Item).view(),
  },
  "Unit",
);
export const World = schema(
  {
    round: t.int32().default(0),
    units: t.map(Unit),
    floor: t.array(Item),
    cells: t.array("int32"),
    tags: t.set("string"),
    chest: t.set(Item),
    heap: t.collection(Item),
    named: t.map(Item),
    hidden: t.map(Item).view(),
    boss: t.ref(Unit).optional(),
  },
  "World",
);

const newItem = (random: Random) =>
  random.chance(0.3)
    ? new Gem({ n: random.next(), shine: random.next() })
    : new Item({ n: random.below(99) });

/** Before Schema 5, a set is sent after its new member, whose fields are lost. They can be set later. */
const newMember = (random: Random) => (has.newest ? newItem(random) : new Item());

/** Before Schema 5, a view that has once been denied an object is sent its tagged fields as well. */
function show(view: any, object: any) {
  view.invisible?.delete(object[$changes]);
  view.add(object);
}

/** Before Schema 5, an item that is attached again loses a field that follows an unset one. */
const isMovable = (item: unknown) => has.newest || !(item instanceof Gem);

/** Schema 3 tells views alone that a public field is unset, if its class has a field for views. */
const canUnset = colyseusVersion >= "0.17";

/** Schema 3's decoder lets go twice of each item of a collection that is replaced, and so loses one that is shared. */
const isReplaceable = (state: any, items: any[]) =>
  colyseusVersion >= "0.17" || ![...state.named.values()].some((item) => items.includes(item));

function newUnit(random: Random) {
  const unit = new Unit({
    x: random.next(),
    alive: true,
    secret: `s${random.below(999)}`,
    plan: "p",
  });
  if (random.chance(0.5)) unit.bag.push(newItem(random));
  return unit;
}

/**
 * One random change to a `World`, of the kinds that Schema itself syncs correctly when each is
 * followed by a patch. `stash` holds items that are in the room but not in its state.
 */
export function mutateSchema(
  state: any,
  stash: any[],
  clients: any[],
  random: Random,
  remove = (set: any, member: unknown): unknown => set.delete(member),
) {
  const units: any[] = [...state.units.values(), ...(state.boss ? [state.boss] : [])];
  const unit = random.pick(units);
  const key = random.pick(["a", "b", "c", "d"]);
  const client = random.pick(clients);
  const view = () => (client.view ??= new StateView());
  const canReuse = stash.length > 0 && isMovable(stash.at(-1));
  const item = () => (canReuse && random.chance(0.5) ? stash.pop() : newItem(random));
  const takeOut = (list: any) =>
    list.length > 0 && stash.push(list.splice(random.below(list.length), 1)[0]);
  const items: any[] = [
    ...state.floor,
    ...state.chest,
    ...state.heap,
    ...state.named.values(),
    ...state.hidden.values(),
    ...stash,
    ...units.flatMap((each) => [...each.bag, ...each.hand]),
  ];
  const some = random.pick(items);
  random.pick([
    () => state.round++,
    () => state.units.set(key, newUnit(random)),
    () => state.units.set(key, newUnit(random)),
    () => random.chance(0.5) && state.units.delete(key),
    () => (state.boss = canUnset && random.chance(0.3) ? undefined : newUnit(random)),
    () => unit && (unit.x += 0.1),
    () => unit && (unit.alive = !unit.alive),
    () => unit && (unit.cooldown = random.next()),
    () => unit && (unit.held = canUnset && random.chance(0.3) ? undefined : newItem(random)),
    () => unit?.bag.push(item()),
    () => unit && takeOut(unit.bag),
    () => unit?.scores.set(key, random.below(9)),
    () => unit?.scores.delete(key),
    () => unit && isReplaceable(state, unit.bag) && (unit.bag = [newItem(random)]),
    () => unit && (unit.secret = `s${random.below(999)}`),
    () => unit && (unit.plan = `p${random.below(999)}`),
    () => some && (some.n = random.next()),
    () => some && (some.note = random.chance(0.4) ? undefined : `é${random.below(9)}`),
    () => some && some.wear++,
    () => state.floor.push(item(), newItem(random)),
    // Before Schema 5, `unshift` does not attach the item.
    () =>
      has.newest ? state.floor.unshift(item()) : state.floor.sort((a: any, b: any) => a.n - b.n),
    () => takeOut(state.floor),
    () =>
      state.floor.length > 0 && isMovable(state.floor.at(-1)) && unit?.bag.push(state.floor.pop()),
    () => state.floor.reverse(),
    () =>
      state.floor.length > 0 &&
      !state.named.has(key) &&
      random.chance(0.5) &&
      shareOnce(state, key),
    () => state.cells.push(random.below(5)),
    () =>
      state.cells.length > 0 && (state.cells[random.below(state.cells.length)] = random.below(5)),
    () => state.cells.shift(),
    () => (state.tags.has(key) ? remove(state.tags, key) : state.tags.add(key)),
    () => state.chest.add(newMember(random)),
    () => state.chest.size > 0 && remove(state.chest, random.pick([...state.chest])),
    () => state.heap.add(newMember(random)),
    () => state.heap.size > 0 && remove(state.heap, random.pick([...state.heap])),
    () => state.named.delete(key),
    () => !state.hidden.has(key) && state.hidden.set(key, newItem(random)),
    () => state.hidden.delete(key),
    () => client && state.hidden.has(key) && view().add(state.hidden.get(key)),
    () =>
      client &&
      state.hidden.has(key) &&
      view().has(state.hidden.get(key)) &&
      view().remove(state.hidden.get(key)),
    () => client && unit && keepsOrder(view(), unit) && show(view(), unit),
    // Schema sends a broken patch if the unit's hand has an item that the view lacks.
    () => client && unit && seesAllOf(view(), unit) && view().add(unit, 2),
    () => {
      if (!unit) return;
      unit.hand.push(newItem(random));
      for (const each of clients) if (each.view?.has(unit.hand)) each.view.add(unit.hand.at(-1));
    },
    () => unit?.hand.pop(),
  ])();
}

/** Before Schema 5, a client puts the items that its view gains at the end of their array, with no DoOver too. */
const keepsOrder = (view: StateView, { hand }: any) =>
  has.newest ||
  hand.every((item: any, i: number) => i === 0 || view.has(hand[i - 1]) || !view.has(item));

const seesAllOf = (view: StateView, unit: any) =>
  view.has(unit) && unit.hand.every((item: any) => view.has(item));

/** Puts the first item on the floor under a second parent. */
function shareOnce(state: any, key: string) {
  if (![...state.named.values()].includes(state.floor[0])) state.named.set(key, state.floor[0]);
}
