import { createHash } from "node:crypto";
import { readdir, rename, rm, rmdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { fileSource } from "../../platform.js";
import { MIN_FREE_BYTES, checkSpace, ignoring, realDisk } from "../disk.js";
import { syncFolder, withFile, writeWhole } from "../disk.js";
import { isTapeId } from "../tape-id.js";
import { cover, endOf, readPieces, type Piece } from "./pieces.js";
import type { RemoteTape } from "./remote-tape.js";

const FOLDER = /^(.+)\.([0-9a-f]{32})$/;
const FILE = /^(\d+)-(\d+)$/;
const BATCH_BYTES = 4 * 1024 * 1024;

/** Each bucket and prefix has a folder of its own, so that stores can share a `spoolDir`. */
export function spoolRoot(spoolDir: string, place: string): string {
  return resolve(spoolDir, createHash("sha256").update(place).digest("hex").slice(0, 16));
}

const namesIn = async (dir: string): Promise<string[]> =>
  (await readdir(dir).catch(ignoring("ENOENT", "ENOTDIR"))) ?? [];

/**
 * One tape's bytes that wait on disk for S3, as `<id>.<token>/<start>-<end>`. A file is deleted
 * only once it is uploaded, so any process may upload it, even while its writer is still running.
 */
export class Spool {
  private readonly dir: string;

  constructor(
    root: string,
    readonly id: string,
    readonly token: string,
  ) {
    this.dir = join(root, `${id}.${token}`);
  }

  static async findAll(root: string): Promise<Spool[]> {
    return (await namesIn(root)).flatMap((name) => {
      const [, id, token] = FOLDER.exec(name) ?? [];
      return isTapeId(id) ? [new Spool(root, id, token)] : [];
    });
  }

  async add(start: number, bytes: Uint8Array): Promise<void> {
    const made = await realDisk.mkdir(this.dir, { recursive: true, mode: 0o700 });
    await checkSpace(realDisk, this.dir, bytes.length, MIN_FREE_BYTES);
    const unfinished = join(this.dir, "unfinished");
    await withFile(realDisk.open(unfinished, "w", 0o600), async (file) => {
      await writeWhole(file, bytes, 0);
      await file.sync();
    });
    await rename(unfinished, join(this.dir, `${start}-${start + bytes.length}`));
    await syncFolder(realDisk, this.dir);
    for (let dir = this.dir; made && dir.length >= made.length; dir = dirname(dir)) {
      await syncFolder(realDisk, dirname(dir));
    }
  }

  /** In order. */
  async pieces(): Promise<Piece[]> {
    const pieces = (await namesIn(this.dir)).flatMap((name) => {
      const range = FILE.exec(name);
      return range ? [{ name: join(this.dir, name), start: +range[1], end: +range[2] }] : [];
    });
    return pieces.sort((a, b) => a.start - b.start);
  }

  async uploadTo(tape: RemoteTape): Promise<void> {
    const read = async (path: string, offset: number, length: number): Promise<Uint8Array> =>
      (await fileSource(path)).read(offset, length);
    for (let left = await this.pieces(); left.length > 0;) {
      const [{ start }] = left;
      const run = cover(left, start).filter(({ end }, i) => i === 0 || end - start <= BATCH_BYTES);
      const end = endOf(run);
      if (end <= start) break;
      await tape.putPart(start, await readPieces(run, start, end - start, read));
      for (const piece of left) if (piece.end <= end) await rm(piece.name, { force: true });
      left = left.filter((piece) => piece.end > end);
    }
    await rmdir(this.dir).catch(() => undefined);
  }

  remove(): Promise<void> {
    return rm(this.dir, { recursive: true, force: true });
  }
}
