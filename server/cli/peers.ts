import { createRequire } from "node:module";
import { DoOverError } from "../../shared/errors.js";

const require = createRequire(import.meta.url);

function isInstalled(name: string): boolean {
  try {
    require.resolve(name);
    return true;
  } catch (error) {
    // A package that offers nothing to `require` is still there.
    return (error as NodeJS.ErrnoException).code !== "MODULE_NOT_FOUND";
  }
}

/** Loads code that needs optional peers and, if some are missing, says which to install. */
export async function withPeers<T>(
  command: string,
  peers: readonly string[],
  load: () => Promise<T>,
): Promise<T> {
  try {
    return await load();
  } catch (cause) {
    const missing = peers.filter((name) => !isInstalled(name));
    if (missing.length === 0) throw cause;
    const message = `doover ${command} needs packages that are not installed. Run: npm install ${missing.join(" ")}`;
    throw new DoOverError("unsupported", message, { cause });
  }
}
