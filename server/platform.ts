import { open, stat } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { crc32, deflateRawSync, inflateRawSync } from "node:zlib";
import { DoOverError, messageOf } from "../shared/errors.js";
import { platform, type ByteSource } from "../shared/platform.js";

/** Reads a file by range. It holds no handle between reads, so there is nothing to close. */
export async function fileSource(path: string): Promise<ByteSource> {
  const cannotRead = (cause: unknown): never => {
    const missing = (cause as NodeJS.ErrnoException).code === "ENOENT";
    throw missing
      ? new DoOverError("no_tape", `There is no file "${path}".`, { cause })
      : new DoOverError("store_failed", `Cannot read "${path}": ${messageOf(cause)}`, { cause });
  };
  const stats = await stat(path).catch(cannotRead);
  if (!stats.isFile()) throw new DoOverError("not_a_tape", `"${path}" is not a tape: not a file.`);
  const read = async (offset: number, length: number): Promise<Uint8Array> => {
    const handle = await open(path, "r");
    try {
      const bytes = new Uint8Array(length);
      for (let filled = 0; filled < length;) {
        const { bytesRead } = await handle.read(bytes, filled, length - filled, offset + filled);
        if (bytesRead === 0) throw new Error(`it ends at byte ${offset + filled}`);
        filled += bytesRead;
      }
      return bytes;
    } finally {
      await handle.close();
    }
  };
  return { size: stats.size, read: (offset, length) => read(offset, length).catch(cannotRead) };
}

platform.deflate = (bytes) => deflateRawSync(bytes, { level: 5 });
platform.inflate = (bytes, length) => inflateRawSync(bytes, { maxOutputLength: length });
platform.crc32 = crc32;
platform.openPath = (path) => fileSource(path.startsWith("file:") ? fileURLToPath(path) : path);
