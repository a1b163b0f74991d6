import { Console } from "node:console";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { DoOverError } from "../../shared/errors.js";
import { loadColyseusOf } from "../load-colyseus.js";
import type { RoomClass } from "../replay/headless/sandbox.js";
import type { Cli } from "./cli.js";
import { requireSameInstall } from "./other-install.js";
import { withPeers } from "./peers.js";

export const ROOM_PEERS = ["@colyseus/core", "@colyseus/schema"];

/** It has no types for this entry. */
const TSX: string = "tsx";

type Exports = Record<string, unknown>;

async function importFile(command: string, file: string): Promise<Exports> {
  if (!existsSync(file)) throw new DoOverError("bad_argument", `There is no file "${file}".`);
  requireSameInstall(file);
  // Importing tsx registers it, for both `import` and `require`. Its `register` API is not in tsx 3.
  if (/\.[cm]?tsx?$/.test(file)) await withPeers(command, [TSX], () => import(TSX));
  const load = (): Promise<Exports> => import(pathToFileURL(resolve(file)).href);
  const found = await withPeers(command, ROOM_PEERS, load);
  // A CommonJS module has all that it exports under `default`.
  const { default: inner } = found;
  return typeof inner === "object" && inner ? { ...found, ...inner } : { ...found };
}

const isRoomClass = (value: unknown): boolean =>
  typeof value === "function" && typeof value.prototype?.broadcastPatch === "function";

/** Loads `FILE#Export`. Without a name, it takes the default export if that fits, or the only one that does. */
async function load(
  command: string,
  specifier: string,
  what: string,
  fits: (value: unknown) => boolean,
): Promise<[found: unknown, all: Exports]> {
  const at = existsSync(specifier) ? -1 : specifier.lastIndexOf("#");
  const [file, name] = at < 0 ? [specifier] : [specifier.slice(0, at), specifier.slice(at + 1)];
  const all = await importFile(command, file);
  const fitting = Object.keys(all).filter((key) => fits(all[key]));
  const isAlone = new Set(fitting.map((key) => all[key])).size === 1;
  const chosen = name ?? (isAlone ? fitting[0] : "default");
  if (fitting.includes(chosen)) return [all[chosen], all];
  const message =
    fitting.length === 0
      ? `${file} exports no ${what}.`
      : `${file} ${name ? `exports no ${what} "${name}"` : `exports more than one ${what}`}. Name one of ${fitting.join(", ")}, as in ${file}#${fitting[0]}.`;
  throw new DoOverError("bad_argument", message);
}

export async function loadRoom(
  command: string,
  specifier: string,
): Promise<[found: RoomClass, all: Exports]> {
  const [found, all] = await load(command, specifier, "room class", isRoomClass);
  if (await withPeers(command, ROOM_PEERS, () => loadColyseusOf(found as RoomClass)))
    return [found as RoomClass, all];
  const message = `${specifier} uses another copy of @colyseus/core than DoOver can reach. Install DoOver beside the game's Colyseus, and name the room's own file, not a bundle.`;
  throw new DoOverError("unsupported", message);
}

export async function loadFunction<T>(command: string, specifier: string): Promise<T> {
  const fits = (value: unknown): boolean => typeof value === "function" && !isRoomClass(value);
  return (await load(command, specifier, "function", fits))[0] as T;
}

/** Runs a game's code. What it logs goes to the error stream, and what it leaves open is not waited for. */
export async function runningGame(cli: Cli, work: () => Promise<void>): Promise<void> {
  const real = globalThis.console;
  const { log, info, debug } = real;
  const aside = new Console(cli.io.stderr);
  Object.assign(real, { log: aside.log, info: aside.info, debug: aside.debug });
  try {
    await work();
  } finally {
    Object.assign(real, { log, info, debug });
    cli.io.exitWhenDone?.();
  }
}
