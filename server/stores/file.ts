import { readdir, stat, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { DoOverError, asDoOverError } from "../../shared/errors.js";
import type { ByteSource } from "../../shared/platform.js";
import type { TapeSummary } from "../../shared/protocol.js";
import { fileSource } from "../platform.js";
import { Catalog, type Stored } from "./catalog.js";
import {
  MIN_FREE_BYTES,
  checkSpace,
  ignoring,
  realDisk,
  syncFolder,
  withFile,
  writeWhole,
  type Disk,
} from "./disk.js";
import { mapPooled } from "./pool.js";
import { HEARTBEAT_MS, ORPHANED_AFTER_MS, Pruner, type Retention } from "./retention.js";
import type { TapeSink, TapeStore } from "./store.js";
import { TAPE_SUFFIX, checkTapeId, idOfName, noTape, tapeExists } from "./tape-id.js";

export interface FileTapeStoreOptions {
  /** Writing stops, with an error, rather than leave the disk less than this. Default: 128 MiB. */
  minFreeBytes?: number;
  /** When to delete old tapes. By default, never. */
  retention?: Retention;
  /** @internal */
  disk?: Disk;
}

const GITIGNORE = "# DoOver made this folder. Tapes hold a match's secrets.\n*\n";

const failing =
  (doing: string) =>
  (error: unknown): never => {
    throw asDoOverError(error, "store_failed", doing);
  };

/** Keeps each tape as `<dir>/<id>.tape`, readable only by its owner. Processes may share a folder. */
export class FileTapeStore implements TapeStore {
  /** The folder, as an absolute path. It is made with the first tape. */
  readonly dir: string;
  private readonly isDefault: boolean;
  private readonly disk: Disk;
  private readonly minFreeBytes: number;
  private readonly catalog = new Catalog();
  private readonly pruner: Pruner;
  /** The folders in which this store made a folder, until they are synced. */
  private readonly unsynced = new Set<string>();
  /** Under retention, the tapes that this store has closed, which it need not wait on. */
  private readonly closed: Set<string> | undefined;

  constructor(dir: string | URL, options: FileTapeStoreOptions = {}) {
    const { minFreeBytes = MIN_FREE_BYTES, retention, disk = realDisk } = options;
    if (!(dir instanceof URL) && (typeof dir !== "string" || dir === "")) {
      const message = `A FileTapeStore's folder is ${JSON.stringify(dir)}. Give a path, such as "tapes".`;
      throw new DoOverError("bad_option", message);
    }
    if (typeof minFreeBytes !== "number" || !(minFreeBytes >= 0)) {
      const message = `minFreeBytes is ${String(minFreeBytes)}. Give a number of bytes, 0 or more.`;
      throw new DoOverError("bad_option", message);
    }
    this.dir = resolve(dir instanceof URL ? fileURLToPath(dir) : dir);
    this.isDefault = this.dir === resolve("tapes");
    this.disk = disk;
    this.minFreeBytes = minFreeBytes;
    this.closed = retention && new Set();
    this.pruner = new Pruner(retention, {
      catalog: this.catalog,
      find: () => this.find(),
      remove: (id) => this.remove(id),
    });
  }

  async create(id: string): Promise<TapeSink> {
    const path = this.pathOf(id);
    const failed = failing(`Cannot create "${path}"`);
    this.pruner.soon();
    await this.makeFolder().catch(failed);
    await checkSpace(this.disk, this.dir, 0, this.minFreeBytes).catch(failed);
    // Nothing after this can fail, so a second attempt never meets the first one's file.
    await withFile(this.disk.open(path, "wx", 0o600), async () => undefined).catch((error) => {
      throw (error as NodeJS.ErrnoException).code === "EEXIST" ? tapeExists(id) : failed(error);
    });
    this.closed?.delete(id);
    return this.sink(id, path);
  }

  async open(id: string): Promise<ByteSource> {
    return fileSource(this.pathOf(id)).catch((error: DoOverError) => {
      throw error.code === "no_tape" ? noTape(id) : error;
    });
  }

  async list(): Promise<TapeSummary[]> {
    return this.catalog.list(await this.find());
  }

  async remove(id: string): Promise<void> {
    const path = this.pathOf(id);
    await this.disk
      .unlink(path)
      .catch(ignoring("ENOENT", "ENOTDIR"))
      .catch(failing(`Cannot delete "${path}"`));
    this.closed?.delete(id);
  }

  /** Applies `retention` now, and resolves with the ids that it deleted. */
  prune(): Promise<string[]> {
    return this.pruner.prune();
  }

  private pathOf(id: string): string {
    return join(this.dir, checkTapeId(id) + TAPE_SUFFIX);
  }

  private async makeFolder(): Promise<void> {
    const first = await this.disk.mkdir(this.dir, { recursive: true, mode: 0o700 });
    if (first === undefined) return;
    for (let made = this.dir; made.length >= first.length; made = dirname(made)) {
      this.unsynced.add(dirname(made));
    }
    // Tapes hold secrets. Any other folder was chosen by the game, which may mean to commit it.
    if (this.isDefault) await writeFile(join(this.dir, ".gitignore"), GITIGNORE);
  }

  private async syncFolders(): Promise<void> {
    for (const folder of [this.dir, ...this.unsynced]) {
      await syncFolder(this.disk, folder);
      this.unsynced.delete(folder);
    }
  }

  /** Each write opens the file anew: an open handle would go on writing to a deleted one. */
  private sink(id: string, path: string): TapeSink {
    const { disk } = this;
    let furthest = 0;
    const write = async (offset: number, bytes: Uint8Array): Promise<void> => {
      await checkSpace(disk, this.dir, bytes.length, this.minFreeBytes);
      await withFile(disk.open(path, "r+"), async (file) => {
        const { size } = await file.stat();
        if (size < offset || size > furthest) {
          throw new Error(`something else has changed its length from ${offset} to ${size}`);
        }
        furthest = Math.max(furthest, offset + bytes.length);
        await writeWhole(file, bytes, offset);
        await file.sync();
      });
      if (offset === 0) await this.syncFolders();
    };
    const touch = (): void => void disk.utimes(path, new Date(), new Date()).catch(() => undefined);
    const heartbeat = setInterval(touch, HEARTBEAT_MS).unref();
    return {
      write: (offset, bytes) => write(offset, bytes).catch(failing(`Cannot write "${path}"`)),
      close: async () => {
        clearInterval(heartbeat);
        this.closed?.add(id);
        this.pruner.soon();
      },
      abandon: () => clearInterval(heartbeat),
    };
  }

  private async find(): Promise<Stored[]> {
    const names = await readdir(this.dir)
      .catch(ignoring("ENOENT"))
      .catch(failing(`Cannot list "${this.dir}"`));
    const ids = (names ?? []).flatMap((name) => idOfName(name) ?? []);
    const found = await mapPooled(ids, async (id): Promise<Stored[]> => {
      const stats = await stat(this.pathOf(id))
        .catch(ignoring("ENOENT", "ELOOP", "EACCES"))
        .catch(failing(`Cannot list "${this.dir}"`));
      if (!stats?.isFile()) return [];
      const { size, mtimeMs, ctimeMs, ino } = stats;
      const inProgress = !this.closed?.has(id) && Date.now() - mtimeMs < ORPHANED_AFTER_MS;
      const version = `${ino} ${size} ${ctimeMs}`;
      return [
        { id, bytes: size, writtenAt: mtimeMs, version, inProgress, open: () => this.open(id) },
      ];
    });
    return found.flat();
  }
}
