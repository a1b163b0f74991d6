import type { ByteSource } from "../../shared/platform.js";
import type { TapeSummary } from "../../shared/protocol.js";
import type { TapeQuery } from "../../shared/tape/query.js";
import { bytesSource } from "../../shared/tape/sources.js";
import { Catalog } from "./catalog/catalog.js";
import { memoryIndexFolder } from "./catalog/index-folder.js";
import type { CatalogOptions, Found, Shelf, Stored } from "./catalog/shelf.js";
import { Pruner, type Retention } from "./retention.js";
import type { TapeSink, TapeStore } from "./store.js";
import { LostTapeError, TAPE_SUFFIX, checkTapeId, noTape, tapeExists } from "./tape-id.js";

export interface MemoryTapeStoreOptions extends CatalogOptions {
  /** When to delete old tapes. By default, never. */
  retention?: Retention;
}

interface Held {
  /** Longer than `size` while it is being written. */
  buffer: Uint8Array;
  size: number;
  writtenAt: number;
  version: number;
  inProgress: boolean;
  kept: boolean;
}

/** Keeps tapes in this process's memory: for tests, and for matches that need not outlive it. */
export class MemoryTapeStore implements TapeStore {
  /** @internal */
  readonly catalog: Catalog;
  private readonly tapes = new Map<string, Held>();

  private readonly pruner: Pruner;
  private writes = 0;

  constructor(options: MemoryTapeStoreOptions = {}) {
    const shelf: Shelf = {
      index: memoryIndexFolder(),
      find: async (ids = [...this.tapes.keys()]) => ids.flatMap((id) => this.found(id) ?? []),
      mark: async (id, kept) => void Object.assign(this.tapes.get(id) ?? {}, { kept }),
      isOutage: () => false,
    };
    this.catalog = new Catalog(shelf, options);
    this.pruner = new Pruner(options.retention, this);
  }

  async create(id: string): Promise<TapeSink> {
    if (this.tapes.has(checkTapeId(id))) throw tapeExists(id);
    const tape: Held = {
      buffer: new Uint8Array(0),
      size: 0,
      writtenAt: Date.now(),
      version: 0,
      inProgress: true,
      kept: false,
    };
    this.tapes.set(id, tape);
    this.pruner.soon();
    return this.catalog.follow(id, {
      write: async (offset, bytes) => {
        if (this.tapes.get(id) !== tape)
          throw new LostTapeError(`Cannot write tape ${id}: it has been deleted`);
        this.put(tape, offset, bytes);
      },
      close: async () => {
        tape.buffer = tape.buffer.slice(0, tape.size);
        tape.inProgress = false;
        this.pruner.soon();
      },
      abandon: () => void (tape.inProgress = false),
    });
  }

  async open(id: string): Promise<ByteSource> {
    const tape = this.tapes.get(checkTapeId(id));
    if (!tape) throw noTape(id);
    const { size, read } = bytesSource(tape.buffer.subarray(0, tape.size));
    // A copy, so that what a reader does with its bytes cannot reach the tape.
    return { size, read: async (offset, length) => (await read(offset, length)).slice() };
  }

  /** Newest first. */
  list(query?: TapeQuery): Promise<TapeSummary[]> {
    return this.catalog.list(query);
  }

  /** Exempts a tape from `retention`, or with `false` ends that. */
  keep(id: string, kept = true): Promise<void> {
    return this.catalog.keep(id, kept);
  }

  async remove(id: string): Promise<void> {
    this.tapes.delete(checkTapeId(id));
    await this.catalog.forget(id);
  }

  /** Applies `retention` now, and resolves with the ids that it deleted. */
  prune(): Promise<string[]> {
    return this.pruner.prune();
  }

  private put(tape: Held, offset: number, bytes: Uint8Array): void {
    const size = offset + bytes.length;
    if (size > tape.buffer.length) {
      const grown = new Uint8Array(Math.max(size, tape.buffer.length * 2));
      grown.set(tape.buffer);
      tape.buffer = grown;
    }
    tape.buffer.set(bytes, offset);
    Object.assign(tape, { size, writtenAt: Date.now(), version: ++this.writes });
  }

  private found(id: string): Found | undefined {
    const stat = async (): Promise<Stored | undefined> => {
      const tape = this.tapes.get(id);
      if (!tape) return undefined;
      const { size, writtenAt, version, inProgress, kept } = tape;
      return {
        id,
        name: id + TAPE_SUFFIX,
        bytes: size,
        writtenAt,
        version: String(version),
        writer: inProgress ? "here" : "none",
        kept,
        open: () => this.open(id),
      };
    };
    return this.tapes.has(id) ? { id, stat } : undefined;
  }
}
