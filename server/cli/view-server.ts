import { existsSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { DoOverError } from "../../shared/errors.js";
import { openTape } from "../../shared/playback/tape.js";
import { summaryOf } from "../../shared/tape/info.js";
import { serveLocalPage, type LocalServer } from "../http/local-page.js";
import { tapeRoutes } from "../http/tape-routes.js";
import { fileSource } from "../platform.js";
import { FileTapeStore } from "../stores/file.js";
import type { TapeStore } from "../stores/store.js";
import { idOfName, isTapeId, noTape } from "../stores/tape-id.js";
import { skipped } from "./list.js";

export interface ViewerOptions {
  /** A tape or a folder. Left out: "tapes", which need not exist yet. */
  path?: string;
  /** Left out: 2568, or a free port if that is taken. */
  port?: number;
  /** Where `vite build` put the pages. */
  webDir?: string;
  onError?(error: unknown): void;
}

/** A store of one file, under any name, that shows nothing else in its folder. */
async function storeOfFile(given: string): Promise<TapeStore> {
  await openTape(given);
  const path = resolve(given);
  const name = basename(path);
  const id = idOfName(name) ?? (isTapeId(name) ? name : "tape");
  const readOnly = (): Promise<never> =>
    Promise.reject(new DoOverError("unsupported", "The viewer only reads tapes."));
  return {
    list: async () => [{ ...summaryOf((await openTape(path)).file), id }],
    open: (wanted) => (wanted === id ? fileSource(path) : Promise.reject(noTape(wanted))),
    create: readOnly,
    remove: readOnly,
  };
}

async function storeAt({ path, onError }: ViewerOptions): Promise<TapeStore> {
  const onSkipped =
    onError && ((name: string, reason: string): void => onError(skipped(name, reason)));
  if (path === undefined) return new FileTapeStore("tapes", { onSkipped });
  if (!existsSync(path)) {
    const message = `There is nothing at "${path}". Give a tape, or the folder that holds the tapes.`;
    throw new DoOverError("no_tape", message);
  }
  return statSync(path).isDirectory() ? new FileTapeStore(path, { onSkipped }) : storeOfFile(path);
}

/** Serves the viewer's page and whole tapes, secrets included, to this machine only. */
export async function startViewer(options: ViewerOptions = {}): Promise<LocalServer> {
  const { port, webDir, onError } = options;
  const handle = tapeRoutes({ store: await storeAt(options), authorize: () => "full", onError });
  const page = { name: "viewer", file: "view/index.html", usualPort: 2568, prefix: "/tapes/" };
  return serveLocalPage({ ...page, port, webDir, handle });
}
