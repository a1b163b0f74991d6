import { open, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { DoOverError, asDoOverError } from "../../shared/errors.js";
import { realDisk, syncFolder, writeWhole } from "../stores/disk.js";

/** Writes a private file that must not exist yet, and syncs it. A failure leaves no file. */
export async function writeNewFile<T>(
  path: string,
  fill: (write: (bytes: Uint8Array) => Promise<void>) => Promise<T>,
): Promise<T> {
  const failed = (error: unknown): never => {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") {
      throw asDoOverError(error, "store_failed", `Cannot write "${path}"`);
    }
    const message = `"${path}" already exists, and is never overwritten. Choose another name.`;
    throw new DoOverError("tape_exists", message);
  };
  const file = await open(path, "wx", 0o600).catch(failed);
  try {
    let size = 0;
    const result = await fill(async (bytes) => {
      size += bytes.length;
      await writeWhole(file, bytes, size - bytes.length).catch(failed);
    });
    await file.sync().catch(failed);
    await file.close().catch(failed);
    await syncFolder(realDisk, dirname(path)).catch(failed);
    return result;
  } catch (error) {
    await file.close().catch(() => undefined);
    await rm(path, { force: true });
    throw error;
  }
}
