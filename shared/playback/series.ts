import type { TapeFile } from "../tape/file.js";
import { idFrom, isPlainData } from "../world/identity.js";
import {
  Ref,
  isKeyed,
  nodeOf,
  valueAt,
  type Value,
  type World,
  type WorldNode,
} from "../world/node.js";
import type { Path } from "../world/path.js";
import { ABSENT, FieldReader, type ItemFinder } from "./field-reader.js";
import { scanTicks, type ScanOptions } from "./history.js";

export interface SeriesOptions extends Omit<ScanOptions, "step"> {
  /** The tick at which the path's indexes say which items of lists are meant. */
  chosenAt: number;
  /** The take that that tick is of, if it is not `take`. */
  chosenIn?: number;
}

const idOf = (world: World, item: Value): string | undefined =>
  item instanceof Ref ? idFrom((field) => valueAt(world, [field], item)) : undefined;

/** Looks where the item last was before it looks anywhere else. */
function finderOf(isIt: (world: World, item: Value) => boolean): ItemFinder {
  let last = -1;
  return (world, { values }) =>
    last >= 0 && isIt(world, values[last])
      ? last
      : (last = (values as Value[]).findIndex((item) => isIt(world, item)));
}

/** Numbers the plain items of a list as time goes on. A copy that replaces one gets its number. */
class Lineage {
  private list: WorldNode | undefined;
  private numbers: (number | undefined)[] = [];

  of(list: WorldNode): (number | undefined)[] {
    if (list === this.list) return this.numbers;
    const idsOf = (node: WorldNode | undefined): (number | undefined)[] =>
      Array.from(node?.values ?? [], (item: Value) => (item instanceof Ref ? item.id : undefined));
    const [before, after] = [idsOf(this.list), idsOf(list)];
    const known = new Map(before.map((id, i) => [id, this.numbers[i]]));
    const stayed = new Set(after);
    this.numbers = after.map(
      (id, i) => known.get(id) ?? (stayed.has(before[i]) ? undefined : this.numbers[i]) ?? id,
    );
    this.list = list;
    return this.numbers;
  }
}

/** What makes a finder for the item that a step of the path leads to, if that step is into a list of objects. */
async function follow(
  file: TapeFile,
  newReader: () => FieldReader,
  depth: number,
  { chosenAt, signal, ...options }: SeriesOptions,
): Promise<(() => ItemFinder) | undefined> {
  const reader = newReader();
  const listIn = (world: World, from: FieldReader): WorldNode | undefined => {
    const holder = from.find(world, depth);
    const node = holder === ABSENT ? undefined : nodeOf(world, holder);
    return node && !isKeyed(node.type.kind) ? node : undefined;
  };
  const take = options.chosenIn ?? options.take;
  const quietly = { take, signal, toTick: chosenAt, onDamage: () => undefined };
  let found: (() => ItemFinder) | undefined;
  let position = -1;
  // A reader with no finders takes the path as it is written, which is right at this one tick.
  reader.finders.clear();
  await scanTicks(file, { ...quietly, fromTick: chosenAt }, (world) => {
    const [list, item] = [listIn(world, reader), reader.find(world, depth + 1)];
    const node = item instanceof Ref ? world.get(item.id) : undefined;
    if (!list || !node || !(item instanceof Ref)) return;
    const id = idOf(world, item);
    const items = list.values as Value[];
    if (id !== undefined && items.filter((other) => idOf(world, other) === id).length === 1)
      found = () => finderOf((now, other) => idOf(now, other) === id);
    else if (!isPlainData(node.type))
      found = () => finderOf((_, other) => other instanceof Ref && other.id === item.id);
    else position = items.indexOf(item);
  });
  if (position < 0) return found;

  const [follower, lineage] = [newReader(), new Lineage()];
  let wanted: number | undefined;
  await scanTicks(file, quietly, (world) => {
    const list = listIn(world, follower);
    wanted = list && lineage.of(list)[position];
  });
  return () => {
    const again = new Lineage();
    return (_, list) => again.of(list).indexOf(wanted ?? -1);
  };
}

/**
 * Tells `onValue` a field's value at every tick, or `undefined` while there is none. Where the path goes
 * into a list of objects, it follows the one that is at that index at `chosenAt`.
 */
export async function readSeries(
  file: TapeFile,
  field: Path,
  options: SeriesOptions,
  onValue: (tick: number, value: unknown) => void,
): Promise<void> {
  const { kind } = file.contents.header;
  const path = field.map(String);
  const makers = new Map<number, () => ItemFinder>();
  const newReader = (): FieldReader => {
    const reader = new FieldReader(path, kind, options.world);
    for (const [depth, make] of makers) reader.finders.set(depth, make());
    return reader;
  };
  // In a tape of inputs, an id does not follow an object.
  for (let depth = 0; depth < path.length - 1 && kind !== "inputs"; depth++) {
    const make = /^\d+$/.test(path[depth]) && (await follow(file, newReader, depth, options));
    if (make) makers.set(depth, make);
  }
  const reader = newReader();
  await scanTicks(file, options, (world, tick) => {
    const value = reader.read(world);
    onValue(tick, value === ABSENT ? undefined : value);
  });
}
