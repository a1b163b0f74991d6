import { DoOverError } from "../../shared/errors.js";
import type { TapeSummary } from "../../shared/protocol.js";
import { TapeFile } from "../../shared/tape/file.js";
import { summaryOf } from "../../shared/tape/info.js";
import { checkQuery, matcherOf, type TapeQuery } from "../../shared/tape/query.js";
import type { Catalog, Show } from "./catalog/catalog.js";
import { newestFirst, positionOf, rangeOf } from "./catalog/order.js";
import { FileTapeStore } from "./file.js";
import { MemoryTapeStore } from "./memory.js";
import { mapPooled } from "./pool.js";
import { S3TapeStore } from "./s3.js";
import type { TapeStore } from "./store.js";

/** A subclass that has its own `method` may hide or add tapes, so it is asked like any other store. */
function catalogOf(store: TapeStore, method: "list" | "keep" = "list"): Catalog | undefined {
  for (const Store of [FileTapeStore, MemoryTapeStore, S3TapeStore]) {
    if (store instanceof Store && store[method] === Store.prototype[method]) return store.catalog;
  }
  return undefined;
}

async function summariesOf(store: TapeStore, ids: readonly string[]): Promise<TapeSummary[]> {
  const read = await mapPooled([...new Set(ids)], async (id) => {
    try {
      return { ...summaryOf(await TapeFile.open(await store.open(id))), id };
    } catch (error) {
      if (!(error instanceof DoOverError) || error.code === "store_failed") throw error;
      return [];
    }
  });
  return read.flat();
}

/** Answers a query on any store, also one whose `list` takes none. `limit` counts what `show` gives. */
export async function listTapes(
  store: TapeStore,
  given?: TapeQuery,
  show: Show = (tape) => tape,
): Promise<TapeSummary[]> {
  const catalog = catalogOf(store);
  if (catalog) return catalog.list(given, show);
  const query = checkQuery(given);
  const { ids, limit = Infinity } = query;
  const tapes = (await store.list()).map((tape) => ({ ...positionOf(tape), tape }));
  const [inRange, matches] = [rangeOf(query, tapes), matcherOf(query)];
  const shown: TapeSummary[] = [];
  for (const { id, tape } of tapes.filter(inRange).sort(newestFirst)) {
    const one = ids?.includes(id) !== false && matches(tape) && (await show(tape));
    if (one && shown.push(one) === limit) break;
  }
  return shown;
}

/** Lists these tapes, and reads no other, on any store. Only a built-in one says here which are kept. */
export async function listOnly(store: TapeStore, ids: readonly string[]): Promise<TapeSummary[]> {
  const tapes = await (catalogOf(store)?.list({ ids }) ?? summariesOf(store, ids));
  return tapes.sort((a, b) => newestFirst(positionOf(a), positionOf(b)));
}

/** Adds `kept` to a summary that was read from the tape with this id, which does not itself say. */
export async function withKept(
  store: TapeStore,
  id: string,
  summary: TapeSummary,
): Promise<TapeSummary> {
  if (typeof store.keep !== "function") return summary;
  const catalog = catalogOf(store, "keep");
  const known = catalog
    ? await catalog.stat(id)
    : (await store.list()).find((one) => one.id === id);
  return known?.kept ? { ...summary, kept: true } : summary;
}

/** One tape's summary, as a list would give it. */
export async function findTape(store: TapeStore, id: string): Promise<TapeSummary | undefined> {
  const [tape] = await listOnly(store, [id]);
  return tape && !catalogOf(store) ? withKept(store, id, tape) : tape;
}

export async function keepTape(store: TapeStore, id: string, kept: boolean): Promise<void> {
  if (typeof store.keep !== "function") {
    throw new DoOverError("unsupported", "This store cannot keep a tape: it has no `keep` method.");
  }
  await store.keep(id, kept);
}
