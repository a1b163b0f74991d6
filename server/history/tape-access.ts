import { DoOverError } from "../../shared/errors.js";
import type { TapeSummary } from "../../shared/protocol.js";
import { foldLabel } from "../../shared/suggest.js";
import { TapeFile } from "../../shared/tape/file.js";
import { summaryOf } from "../../shared/tape/info.js";
import type { Awaitable } from "../scheduling/task.js";
import type { TapeStore } from "../stores/store.js";

/** Whether whoever asks may list and load a tape. */
export type MayRead = (tape: TapeSummary) => Awaitable<boolean>;

export async function readableTapes(store: TapeStore, mayRead: MayRead): Promise<TapeSummary[]> {
  const readable: TapeSummary[] = [];
  for (const tape of await store.list()) if (await mayRead(tape)) readable.push(tape);
  return readable;
}

/** Opens a tape by its id or, failing that, the newest with that name. */
async function openReadable(store: TapeStore, id: string, mayRead: MayRead): Promise<TapeFile> {
  let source;
  try {
    source = await store.open(id);
  } catch (error) {
    if (!(error instanceof DoOverError) || error.code === "store_failed") throw error;
    const isNamed = ({ name }: TapeSummary): boolean =>
      name !== null && foldLabel(name) === foldLabel(id);
    const named = (await readableTapes(store, mayRead)).find(isNamed);
    if (!named)
      throw new DoOverError(
        "no_tape",
        `There is no tape "${id}". \`list\` shows those that you can load.`,
      );
    source = await store.open(named.id);
  }
  const file = await TapeFile.open(source);
  if (await mayRead(summaryOf(file))) return file;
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
