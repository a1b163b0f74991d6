import { readdir, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { DoOverError } from "../../shared/errors.js";
import type { ByteSource } from "../../shared/platform.js";
import type { TapeSummary } from "../../shared/protocol.js";
import type { TapeQuery } from "../../shared/tape/query.js";
import { fileSource } from "../platform.js";
import { Catalog } from "./catalog/catalog.js";
import { diskIndexFolder } from "./catalog/disk-index-folder.js";
import { memoryIndexFolder } from "./catalog/index-folder.js";
import type { CatalogOptions, Found, Shelf, Stored } from "./catalog/shelf.js";
import {
  MIN_FREE_BYTES,
  checkSpace,
  failing,
  ignoring,
  realDisk,
  syncFolder,
  withFile,
  type Disk,
  type DiskFile,
} from "./disk.js";
import { FileSink, sinkAt } from "./file-sink.js";
import { Pruner, type Retention } from "./retention.js";
import type { TapeSink, TapeStore } from "./store.js";
import {
  KEEP_SUFFIX,
  TAPE_SUFFIX,
  checkTapeId,
  faultOfName,
  idOfName,
  noTape,
  tapeExists,
} from "./tape-id.js";

export interface FileTapeStoreOptions extends CatalogOptions {
  /** Writing stops, with an error, rather than leave the disk less than this. Default: 128 MiB. */
  minFreeBytes?: number;
  /** When to delete old tapes. By default, never. */
  retention?: Retention;
  /** @internal */
  disk?: Disk;
}

const GITIGNORE = "# DoOver made this folder. Tapes hold a match's secrets.\n*\n";

/** Reading fails with these for want of something that the process or the mount lacks, not the file. */
const OUTAGES = ["EMFILE", "ENFILE", "ENOMEM", "ENOTCONN", "ETIMEDOUT"];

/** Keeps each tape as `<dir>/<id>.tape`, readable only by its owner. Processes may share a folder. */
export class FileTapeStore implements TapeStore {
  /** The folder, as an absolute path. It is made with the first tape. */
  readonly dir: string;
  /** @internal */
  readonly catalog: Catalog;
  private readonly isDefault: boolean;
  private readonly disk: Disk;
  private readonly minFreeBytes: number;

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
    const shelf: Shelf = {
      index: disk === realDisk ? diskIndexFolder(this.dir) : memoryIndexFolder(),
      find: (ids) => (ids ? this.findOnly(ids) : this.findAll()),
      mark: (id, kept) => this.mark(id, kept).catch(failing(`Cannot keep "${this.pathOf(id)}"`)),
      isOutage: ({ cause }) => OUTAGES.includes((cause as NodeJS.ErrnoException)?.code ?? ""),
    };
    this.catalog = new Catalog(shelf, options);
    this.pruner = new Pruner(retention, this);
  }

  async create(id: string): Promise<TapeSink> {
    const { disk, dir, minFreeBytes } = this;
    const path = this.pathOf(id);
    const failed = failing(`Cannot create "${path}"`);
    const create = async (): Promise<DiskFile> => {
      await this.makeFolder().catch(failed);
      await checkSpace(disk, dir, 0, minFreeBytes).catch(failed);
      // Nothing after this can fail, so a second attempt never meets the first one's file.
      return disk.open(path, "wx+", 0o600).catch((error: NodeJS.ErrnoException) => {
        throw error.code === "EEXIST" ? tapeExists(id) : failed(error);
      });
    };
    const onClosed = (): void => {
      this.closed?.add(id);
      this.pruner.soon();
    };
    const syncFolders = (): Promise<void> => this.syncFolders();
    this.pruner.soon();
    const options = { disk, dir, path, minFreeBytes, create, syncFolders, onClosed };
    const sink = new FileSink(await create(), options);
    this.closed?.delete(id);
    return this.catalog.follow(id, sink);
  }

  async open(id: string): Promise<ByteSource> {
    return fileSource(this.pathOf(id)).catch((error: DoOverError) => {
      throw error.code === "no_tape" ? noTape(id) : error;
    });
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
    const path = this.pathOf(id);
    const sink = sinkAt(path);
    if (sink) sink.removed = true;
    for (const file of [path, this.markOf(id)]) {
      await this.disk
        .unlink(file)
        .catch(ignoring("ENOENT", "ENOTDIR"))
        .catch(failing(`Cannot delete "${file}"`));
    }
    this.closed?.delete(id);
    await this.catalog.forget(id);
  }

  /** Applies `retention` now, and resolves with the ids that it deleted. */
  prune(): Promise<string[]> {
    return this.pruner.prune();
  }

  private pathOf(id: string): string {
    return join(this.dir, checkTapeId(id) + TAPE_SUFFIX);
  }

  private markOf(id: string): string {
    return join(this.dir, id + KEEP_SUFFIX);
  }

  private async mark(id: string, kept: boolean): Promise<void> {
    const { disk } = this;
    if (kept) await withFile(disk.open(this.markOf(id), "a", 0o600), (file) => file.sync());
    else await disk.unlink(this.markOf(id)).catch(ignoring("ENOENT"));
    await syncFolder(disk, this.dir);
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

  private async findAll(): Promise<Found[]> {
    const listing = readdir(this.dir).catch(ignoring("ENOENT"));
    const names = new Set(await listing.catch(failing(`Cannot list "${this.dir}"`)));
    const found: Found[] = [];
    for (const name of names) {
      const id = idOfName(name);
      const fault = id === undefined && faultOfName(name);
      if (fault) this.catalog.skip(name, fault);
      if (id) found.push({ id, stat: () => this.stat(id, names.has(id + KEEP_SUFFIX)) });
    }
    return found;
  }

  private async findOnly(ids: readonly string[]): Promise<Found[]> {
    const isKept = async (id: string): Promise<boolean> =>
      (await this.statsOf(this.markOf(id))) !== undefined;
    return ids.map((id) => ({ id, stat: async () => this.stat(id, await isKept(id)) }));
  }

  private statsOf(path: string): Promise<Awaited<ReturnType<Disk["stat"]>> | undefined> {
    return this.disk
      .stat(path)
      .catch(ignoring("ENOENT", "ELOOP", "EACCES"))
      .catch(failing(`Cannot list "${this.dir}"`));
  }

  private async stat(id: string, kept: boolean): Promise<Stored | undefined> {
    const path = this.pathOf(id);
    const stats = await this.statsOf(path);
    if (!stats?.isFile()) return undefined;
    const { size, mtimeMs, ctimeMs } = stats;
    return {
      id,
      name: id + TAPE_SUFFIX,
      bytes: size,
      writtenAt: mtimeMs,
      version: `${size} ${ctimeMs}`,
      writer: sinkAt(path) ? "here" : this.closed?.has(id) ? "none" : "unknown",
      kept,
      open: () => this.open(id),
    };
  }
}
