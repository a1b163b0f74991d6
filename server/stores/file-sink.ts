import { checkSpace, failing, withFile, writeWhole, type Disk, type DiskFile } from "./disk.js";
import { HEARTBEAT_MS } from "./heartbeat.js";
import type { TapeSink } from "./store.js";
import { LostTapeError } from "./tape-id.js";

const COPY_BYTES = 4 * 1024 * 1024;

/** By path. Rooms often have a store each, on one folder. */
const openSinks = new Map<string, FileSink>();

/** The sink that this process has open on a file, if any. */
export const sinkAt = (path: string): FileSink | undefined => openSinks.get(path);

interface FileSinkOptions {
  disk: Disk;
  dir: string;
  path: string;
  minFreeBytes: number;
  /** Makes the file, and its folder if need be. It fails if the file is there. */
  create(): Promise<DiskFile>;
  /** Makes the names of the file and its folders safe. */
  syncFolders(): Promise<void>;
  onClosed(): void;
}

/** Writes one tape's file, and puts it back if it is deleted meanwhile. */
export class FileSink implements TapeSink {
  /** Set when the store itself removes the tape, which is then not put back. */
  removed = false;
  /** How many bytes are safe, and how many the file may hold after a write that failed. */
  private size = 0;
  private furthest = 0;
  private namesSafe = false;
  private readonly heartbeat = setInterval(() => this.touch(), HEARTBEAT_MS).unref();

  /** `held` is kept open only to be read: a deleted file's bytes last as long as a handle does. */
  constructor(
    private held: DiskFile | undefined,
    private readonly options: FileSinkOptions,
  ) {
    openSinks.set(options.path, this);
  }

  async write(offset: number, bytes: Uint8Array): Promise<void> {
    const { disk, dir, minFreeBytes } = this.options;
    await this.withTape(async (file) => {
      await checkSpace(disk, dir, bytes.length, minFreeBytes);
      const { size } = await file.stat();
      if (size < offset || size > this.furthest) {
        const message = `Cannot write "${this.options.path}": something else has changed its length from ${offset} to ${size}`;
        throw new LostTapeError(message);
      }
      this.furthest = Math.max(this.furthest, offset + bytes.length);
      await writeWhole(file, bytes, offset);
      await file.sync();
    });
    this.size = offset + bytes.length;
  }

  async close(): Promise<void> {
    if (this.held && !this.removed) await this.withTape(async () => undefined);
    await this.release();
    this.options.onClosed();
  }

  abandon(): void {
    void this.release();
  }

  private async release(): Promise<void> {
    const { held } = this;
    this.held = undefined;
    clearInterval(this.heartbeat);
    if (sinkAt(this.options.path) === this) openSinks.delete(this.options.path);
    await held?.close().catch(() => undefined);
  }

  /** Opens the file anew each time, as `held` would go on writing to a deleted one. */
  private async withTape(use: (file: DiskFile) => Promise<void>): Promise<void> {
    const { disk, path, syncFolders } = this.options;
    const opening = disk.open(path, "r+").catch(async (error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw error;
      if (this.removed || !this.held)
        throw new LostTapeError(`Cannot write "${path}": it has been deleted`);
      await this.putBack(this.held);
      return disk.open(path, "r+");
    });
    const failed = failing(`Cannot write "${path}"`);
    await withFile(opening, use).catch(failed);
    if (!this.namesSafe) await syncFolders().catch(failed);
    this.namesSafe = true;
  }

  private async putBack(deleted: DiskFile): Promise<void> {
    const { disk, dir, path, minFreeBytes, create } = this.options;
    const copy = await create();
    try {
      await checkSpace(disk, dir, this.size, minFreeBytes);
      const buffer = new Uint8Array(Math.min(COPY_BYTES, this.size));
      for (let at = 0; at < this.size;) {
        const wanted = Math.min(buffer.length, this.size - at);
        const read = await deleted.read(buffer, 0, wanted, at).catch(() => undefined);
        // A network disk keeps nothing of a file that another machine deleted.
        if (!read?.bytesRead)
          throw new LostTapeError(`Cannot write "${path}": it has been deleted`);
        await writeWhole(copy, buffer.subarray(0, read.bytesRead), at);
        at += read.bytesRead;
      }
      await copy.sync();
    } catch (error) {
      await copy.close().catch(() => undefined);
      await disk.unlink(path).catch(() => undefined);
      throw error;
    }
    this.namesSafe = false;
    // If the sink was abandoned meanwhile, nothing else will close the copy.
    if (this.held) this.held = copy;
    await (this.held ? deleted : copy).close().catch(() => undefined);
  }

  private touch(): void {
    const { disk, path } = this.options;
    disk.utimes(path, new Date(), new Date()).catch(() => undefined);
  }
}
