import type { ByteSource } from "../../shared/platform.js";
import type { TapeSummary } from "../../shared/protocol.js";
import { bytesSource } from "../../shared/tape/sources.js";
import { Catalog, type Stored } from "./catalog.js";
import { Pruner, type Retention } from "./retention.js";
import type { TapeSink, TapeStore } from "./store.js";
import { checkTapeId, noTape, tapeExists } from "./tape-id.js";

export interface MemoryTapeStoreOptions {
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
}

/** Keeps tapes in this process's memory: for tests, and for matches that need not outlive it. */
export class MemoryTapeStore implements TapeStore {
  private readonly tapes = new Map<string, Held>();
  private readonly catalog = new Catalog();
  private readonly pruner: Pruner;
  private writes = 0;

  constructor({ retention }: MemoryTapeStoreOptions = {}) {
    this.pruner = new Pruner(retention, {
      catalog: this.catalog,
      find: async () => this.find(),
      remove: (id) => this.remove(id),
    });
  }

  async create(id: string): Promise<TapeSink> {
    if (this.tapes.has(checkTapeId(id))) throw tapeExists(id);
    const tape: Held = {
      buffer: new Uint8Array(0),
      size: 0,
      writtenAt: Date.now(),
      version: 0,
      inProgress: true,
    };
    this.tapes.set(id, tape);
    this.pruner.soon();
    return {
      write: async (offset, bytes) => {
        if (this.tapes.get(id) !== tape) throw noTape(id);
        this.put(tape, offset, bytes);
      },
      close: async () => {
        tape.buffer = tape.buffer.slice(0, tape.size);
        tape.inProgress = false;
        this.pruner.soon();
      },
      abandon: () => void (tape.inProgress = false),
    };
  }

  async open(id: string): Promise<ByteSource> {
    const tape = this.tapes.get(checkTapeId(id));
    if (!tape) throw noTape(id);
    const { size, read } = bytesSource(tape.buffer.subarray(0, tape.size));
    // A copy, so that what a reader does with its bytes cannot reach the tape.
    return { size, read: async (offset, length) => (await read(offset, length)).slice() };
  }

  list(): Promise<TapeSummary[]> {
    return this.catalog.list(this.find());
  }

  async remove(id: string): Promise<void> {
    this.tapes.delete(checkTapeId(id));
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

  private find(): Stored[] {
    return [...this.tapes].map(([id, { size, writtenAt, version, inProgress }]) => ({
      id,
      bytes: size,
      writtenAt,
      version: String(version),
      inProgress,
      open: () => this.open(id),
    }));
  }
}
