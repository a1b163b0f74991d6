import * as fs from "node:fs/promises";
import type { Stats } from "node:fs";
import { asDoOverError } from "../../shared/errors.js";

/** The part of an open file that writing a tape uses. */
export interface DiskFile {
  write(
    bytes: Uint8Array,
    start: number,
    length: number,
    position: number,
  ): Promise<{ bytesWritten: number }>;
  read(
    bytes: Uint8Array,
    start: number,
    length: number,
    position: number,
  ): Promise<{ bytesRead: number }>;
  stat(): Promise<{ size: number }>;
  sync(): Promise<void>;
  close(): Promise<void>;
}

/** The part of `node:fs/promises` that writing a tape uses, so that a test can make it fail. */
export interface Disk {
  mkdir(path: string, options: { recursive: true; mode: number }): Promise<string | undefined>;
  open(path: string, flags: string, mode?: number): Promise<DiskFile>;
  stat(path: string): Promise<Pick<Stats, "size" | "mtimeMs" | "ctimeMs" | "isFile">>;
  statfs(path: string): Promise<{ bavail: number; bsize: number; blocks: number }>;
  utimes(path: string, accessed: Date, modified: Date): Promise<void>;
  unlink(path: string): Promise<void>;
}

export const MIN_FREE_BYTES = 128 * 1024 * 1024;

export const realDisk: Disk = fs;

/** A handler for `catch` that passes over errors with these codes. */
export function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.includes((error as NodeJS.ErrnoException)?.code ?? "")) throw error;
    return undefined;
  };
}

/** A handler for `catch` that says what was being done. */
export const failing =
  (doing: string) =>
  (error: unknown): never => {
    throw asDoOverError(error, "store_failed", doing);
  };

export async function withFile<T>(
  opening: Promise<DiskFile>,
  use: (file: DiskFile) => Promise<T>,
): Promise<T> {
  const file = await opening;
  try {
    return await use(file);
  } finally {
    // What mattered was settled by the sync, and a failure here would hide the first one.
    await file.close().catch(() => undefined);
  }
}

export async function writeWhole(file: DiskFile, bytes: Uint8Array, offset: number): Promise<void> {
  for (let done = 0; done < bytes.length;) {
    const { bytesWritten } = await file.write(bytes, done, bytes.length - done, offset + done);
    if (bytesWritten === 0) throw new Error(`the disk takes no bytes at ${offset + done}`);
    done += bytesWritten;
  }
}

/** Makes a folder's entries safe. Windows and some network disks cannot, and do not need to. */
export async function syncFolder(disk: Disk, path: string): Promise<void> {
  await withFile(disk.open(path, "r"), (folder) => folder.sync()).catch(
    ignoring("EISDIR", "EPERM", "EINVAL", "ENOTSUP"),
  );
}

/** Throws unless `bytes` more would leave `minFreeBytes` on the disk that holds `folder`. */
export async function checkSpace(
  disk: Disk,
  folder: string,
  bytes: number,
  minFreeBytes: number,
): Promise<void> {
  const stats = await disk.statfs(folder).catch(ignoring("ENOSYS", "ENOTSUP"));
  // A mount that does not know its size reports no blocks at all.
  if (!stats?.blocks) return;
  const free = stats.bavail * stats.bsize;
  if (free - bytes >= minFreeBytes) return;
  throw new Error(
    `the disk has ${free} bytes free, and minFreeBytes keeps the last ${minFreeBytes}. Free some space`,
  );
}
