import { fileURLToPath } from "node:url";

/** DoOver's own folders, wherever they are installed. Its demo is a game like any other. */
const PACKAGE_DIR = fileURLToPath(new URL("../../../", import.meta.url));
const OWN_FOLDER = /^(server|shared)[\\/](?!demo[\\/])/;
const PACKAGE = /.*node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+)/;
/** What runs a game or its tests, and is no part of it. */
const PLATFORM =
  /^(@colyseus\/.*|colyseus|ws|undici|ioredis|pino|debug|tsx|vitest|@vitest\/.*|chai|mocha|jest.*|@jest\/.*)$/;

export const pathOf = (url: string): string => (url.startsWith("file:") ? fileURLToPath(url) : url);

export const isOwnFile = (file: string): boolean =>
  file.startsWith(PACKAGE_DIR) && OWN_FOLDER.test(file.slice(PACKAGE_DIR.length));

/** The name of the installed package that a file belongs to, if any. */
export const packageOf = (file: string): string | undefined =>
  PACKAGE.exec(file)?.[1].replace("\\", "/");

/** Whose code a file is. The platform is Node, Colyseus, DoOver and the test runner. */
export type Origin = "game" | "library" | "platform";

export function originOf(file: string): Origin {
  if (file === "" || file.startsWith("node:") || isOwnFile(file)) return "platform";
  if (file.startsWith("wasm:")) return "library";
  const name = packageOf(file);
  if (name === undefined) return "game";
  return PLATFORM.test(name) ? "platform" : "library";
}
