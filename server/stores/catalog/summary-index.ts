import type { TapeSummary } from "../../../shared/protocol.js";
import { mapPooled } from "../pool.js";
import {
  FULL_BYTES,
  LIVE_SUFFIX,
  decodeFile,
  decodeLive,
  encodeFiles,
  encodeLive,
  fileNamed,
  slotOf,
  type Entry,
  type IndexFile,
} from "./index-file.js";
import type { IndexFolder } from "./index-folder.js";

/** When there are more small files than this, they are merged. */
const MOST_SMALL_FILES = 32;

/** What the index held at one moment. */
export interface Snapshot {
  /** Smallest first, as those are the quickest to look in. */
  files: IndexFile[];
  /** The tapes whose writers have published a summary, and have not closed them. */
  live: Set<string>;
}

/** A file's entries by id and version. Undefined if it has gone or cannot be read. */
type Contents = Map<string, Entry> | undefined;

const keyOf = (id: string, version: string): string => `${id}/${version}`;

/**
 * Summaries, kept beside the tapes. It is only a cache: an entry counts only for the version of the
 * tape that it was made from, and whatever is missing is read from the tape. Processes need no lock,
 * as no file of entries changes, and one is deleted only after its entries are in another. A live
 * tape has a file to itself, which only its writer writes.
 */
export class SummaryIndex {
  private readonly loaded = new Map<string, Promise<Contents>>();

  constructor(private readonly folder: IndexFolder) {}

  async snapshot(): Promise<Snapshot> {
    const names = new Set(await this.folder.names().catch(() => []));
    for (const name of this.loaded.keys()) if (!names.has(name)) this.loaded.delete(name);
    const live = [...names].filter((name) => name.endsWith(LIVE_SUFFIX));
    return {
      files: [...names].flatMap((name) => fileNamed(name) ?? []).sort((a, b) => a.bytes - b.bytes),
      live: new Set(live.map((name) => name.slice(0, -LIVE_SUFFIX.length))),
    };
  }

  /** A finder of summaries, for one listing. It reads only the files that may hold what is asked for. */
  finder(snapshot: Snapshot): (id: string, version: string) => Promise<TapeSummary | undefined> {
    const unread = new Set<IndexFile>();
    let later: Promise<Snapshot> | undefined;
    const look = async (files: IndexFile[], key: string): Promise<TapeSummary | undefined> => {
      for (const file of files) {
        const contents = unread.has(file) ? undefined : await this.load(file);
        if (!contents) unread.add(file);
        else if (contents.has(key)) return contents.get(key)?.summary;
      }
      return undefined;
    };
    return async (id, version) => {
      const found = await look(covering(snapshot, [id]), keyOf(id, version));
      if (found || unread.size === 0) return found;
      // Another process has merged the files since the snapshot.
      return look(covering(await (later ??= this.snapshot()), [id]), keyOf(id, version));
    };
  }

  /**
   * Adds entries, and drops those that are `outdated` from the files read so far and from any that
   * may hold the `removed` tapes.
   */
  async update(
    snapshot: Snapshot,
    added: readonly Entry[],
    outdated: (entry: Entry) => boolean,
    removed: readonly string[] = [],
  ): Promise<void> {
    const small = snapshot.files.filter(({ bytes }) => bytes < FULL_BYTES / 2);
    const merged = added.length > 0 && small.length >= MOST_SMALL_FILES ? small : [];
    const read = snapshot.files.filter(({ name }) => this.loaded.has(name));
    const replaced: string[] = [];
    const entries = new Map(added.map((entry) => [keyOf(entry.summary.id, entry.version), entry]));
    const files = new Set([...merged, ...read, ...covering(snapshot, removed)]);
    await mapPooled([...files], async (file) => {
      const contents = await this.load(file);
      if (!contents) return;
      const kept = [...contents].filter(([, entry]) => !outdated(entry));
      if (kept.length > 0 && kept.length === contents.size && !merged.includes(file)) return;
      replaced.push(file.name);
      for (const [key, entry] of kept) entries.set(key, entry);
    });
    const written = encodeFiles([...entries.values()]);
    await mapPooled([...written], ([name, bytes]) => this.folder.write(name, bytes));
    await mapPooled(replaced, async (name) => {
      this.loaded.delete(name);
      if (!written.has(name)) await this.folder.remove(name);
    });
  }

  async readLive(id: string): Promise<TapeSummary | undefined> {
    const read = (): Promise<Uint8Array | undefined> =>
      this.folder.read(id + LIVE_SUFFIX).catch(() => undefined);
    const bytes = await read();
    // Its writer may have been in the middle of it.
    return bytes && (decodeLive(bytes) ?? decodeLive((await read()) ?? bytes));
  }

  async writeLive(id: string, summary: TapeSummary): Promise<void> {
    const [name, bytes] = [id + LIVE_SUFFIX, encodeLive(summary)];
    const write = (): Promise<void> => this.folder.write(name, bytes);
    await (this.folder.overwrite?.(name, bytes).catch(write) ?? write());
  }

  removeLive(id: string): Promise<void> {
    return this.folder.remove(id + LIVE_SUFFIX);
  }

  private load({ name }: IndexFile): Promise<Contents> {
    const read = async (): Promise<Contents> => {
      const bytes = await this.folder.read(name).catch(() => undefined);
      if (!bytes) return void this.loaded.delete(name);
      const entries = decodeFile(name, bytes);
      return new Map(entries.map((entry) => [keyOf(entry.summary.id, entry.version), entry]));
    };
    if (!this.loaded.has(name)) this.loaded.set(name, read());
    return this.loaded.get(name) as Promise<Contents>;
  }
}

function covering({ files }: Snapshot, ids: readonly string[]): IndexFile[] {
  const slots = ids.map(slotOf);
  return files.filter(({ from, to }) => slots.some((slot) => from <= slot && slot <= to));
}
