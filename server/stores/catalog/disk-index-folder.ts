import * as fs from "node:fs";
import { randomBytes } from "node:crypto";
import {
  chown,
  mkdir,
  readFile,
  readdir,
  rename,
  rm,
  rmdir,
  stat,
  writeFile,
} from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { ignoring } from "../disk.js";
import { INDEX_FOLDER, type IndexFolder } from "./index-folder.js";

/** It takes a fraction of the CPU of the one in `fs/promises`, and runs at every write of every tape. */
const writeQuickly = promisify(fs.writeFile);

/** The index of the tapes in `parent`. Nothing is synced: what a power cut loses is read from the tapes. */
export function diskIndexFolder(parent: string): IndexFolder {
  const dir = join(parent, INDEX_FOLDER);
  const makeFolder = async (): Promise<void> => {
    const { uid, gid } = await stat(parent);
    await mkdir(dir, { mode: 0o700 }).catch(ignoring("EEXIST"));
    // A listing made under sudo must not shut the server out of its own index.
    await chown(dir, uid, gid).catch(() => undefined);
  };
  return {
    names: async () => (await readdir(dir).catch(ignoring("ENOENT"))) ?? [],
    read: (name) => readFile(join(dir, name)).catch(ignoring("ENOENT")),
    async write(name, bytes) {
      const unfinished = join(dir, `${randomBytes(8).toString("hex")}.tmp`);
      const write = (): Promise<void> => writeFile(unfinished, bytes, { mode: 0o600 });
      try {
        await write().catch(() => makeFolder().then(write));
        await rename(unfinished, join(dir, name));
      } catch (error) {
        await rm(unfinished, { force: true });
        throw error;
      }
    },
    overwrite: (name, bytes) => writeQuickly(join(dir, name), bytes, { flag: "r+" }),
    async remove(name) {
      await rm(join(dir, name), { force: true });
      // Only if it is empty, so that a store with no tapes leaves nothing behind.
      await rmdir(dir).catch(() => undefined);
    },
  };
}
