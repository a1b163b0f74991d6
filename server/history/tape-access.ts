import { DoOverError } from "../../shared/errors.js";
import type { TapeSummary } from "../../shared/protocol.js";
import { TapeFile } from "../../shared/tape/file.js";
import { summaryOf } from "../../shared/tape/info.js";
import { matcherOf, type TapeQuery } from "../../shared/tape/query.js";
import type { Awaitable } from "../scheduling/task.js";
import { listOnly, listTapes, withKept } from "../stores/queries.js";
import type { TapeStore } from "../stores/store.js";

/** Whether whoever asks may list and load a tape. */
export interface MayRead {
  (tape: TapeSummary): Awaitable<boolean>;
  /** Set if the answer is yes for just these ids, so that no other tape need be looked at. */
  only?: ReadonlySet<string>;
}

export async function readableTapes(
  store: TapeStore,
  mayRead: MayRead,
  query: Pick<TapeQuery, "name" | "limit"> = {},
): Promise<TapeSummary[]> {
  if (!mayRead.only)
    return listTapes(store, query, async (tape) => ((await mayRead(tape)) ? tape : undefined));
  const own = await listOnly(store, [...mayRead.only]);
  return own.filter(matcherOf(query)).slice(0, query.limit);
}

/** Opens a tape by its id or, failing that, the newest with that name. */
async function openReadable(store: TapeStore, id: string, mayRead: MayRead): Promise<TapeFile> {
  let source;
  let storedId = id;
  try {
    source = await store.open(id);
  } catch (error) {
    if (!(error instanceof DoOverError) || error.code === "store_failed") throw error;
    const [named] = await readableTapes(store, mayRead, { name: id, limit: 1 });
    if (!named)
      throw new DoOverError(
        "no_tape",
        `There is no tape "${id}". \`list\` shows those that you can load.`,
      );
    source = await store.open((storedId = named.id));
  }
  const file = await TapeFile.open(source);
  const summary = summaryOf(file);
  if (await mayRead(mayRead.only ? summary : await withKept(store, storedId, summary))) return file;
  throw new DoOverError(
    "unauthorized",
    `You may not load the tape "${id}". \`list\` shows those that you can.`,
  );
}

/** As `openReadable`, for one take. "final take 2" may also be the whole name of a tape. */
export async function openTake(
  store: TapeStore,
  id: string,
  take: number | undefined,
  mayRead: MayRead,
): Promise<{ file: TapeFile; take?: number }> {
  try {
    return { file: await openReadable(store, id, mayRead), take };
  } catch (error) {
    if (take === undefined || (error as DoOverError).code !== "no_tape") throw error;
    const whole = openReadable(store, `${id} take ${take}`, mayRead);
    return { file: await whole.catch(() => Promise.reject(error)) };
  }
}
