import "../platform.js";
import type { IncomingMessage, ServerResponse } from "node:http";
import { DoOverError, type ErrorCode } from "../../shared/errors.js";
import type { ByteSource } from "../../shared/platform.js";
import { copyOf } from "../../shared/playback/copy.js";
import { checkHasPublicPart } from "../../shared/playback/public-copy.js";
import type { TapeSummary } from "../../shared/protocol.js";
import type { TapeHeader } from "../../shared/tape/facts.js";
import { TapeFile } from "../../shared/tape/file.js";
import { summaryOf } from "../../shared/tape/info.js";
import { matcherOf, queryFromParams } from "../../shared/tape/query.js";
import { bytesSource } from "../../shared/tape/sources.js";
import { sendJson } from "../http-reply.js";
import { findTape, keepTape, listTapes, withKept } from "../stores/queries.js";
import type { TapeStore } from "../stores/store.js";
import { TAPE_SUFFIX, idOfName, noTape } from "../stores/tape-id.js";
import { CopyCache } from "./copy-cache.js";
import { isOver, sendBytes, sendChunks } from "./ranges.js";

/**
 * Refused, the public copy, one player's copy, or the whole tape with its secrets.
 * `{ summary: "full" }` is the public copy, listed with its players and metadata.
 */
export type TapeAccess = boolean | { player: string } | { summary: "full" } | "full";

export interface TapeRoutesOptions<Request extends IncomingMessage = IncomingMessage> {
  store: TapeStore;
  /** What a caller may have of a tape. With no tape: whether they may ask for the list. */
  authorize(request: Request, tape?: TapeSummary): TapeAccess | Promise<TapeAccess>;
  /** Whether a caller may keep a tape, or stop keeping it. By default nobody may. */
  mayKeep?(request: Request, tape: TapeSummary): boolean | Promise<boolean>;
  /** Memory for public copies; 64 MiB unless told. A larger copy is made anew for each download. */
  cacheBytes?: number;
  /** Told of failures of the store or of `authorize`, whose details no caller sees. */
  onError?(error: unknown): void;
}

const STATUS: Partial<Record<ErrorCode, number>> = {
  bad_argument: 400,
  unauthorized: 403,
  unsupported: 403,
  no_tape: 404,
  rate_limited: 503,
};
const UNREADABLE: ErrorCode[] = ["damaged", "not_a_tape", "newer_format"];
const KEEP_PATH = ".keep";
const MOST_SUMMARIES = 256;
/** A tape's last bytes hold a checksum that is chained from its first. */
const TAIL_BYTES = 16;

type Granted = Exclude<TapeAccess, false>;

/** Anything but one of the grants is a refusal, so a slip in `authorize` gives nothing away. */
function grantOf(access: unknown): Granted | undefined {
  if (access === true || access === "full") return access;
  const { player, summary } = (access ?? {}) as { player?: unknown; summary?: unknown };
  if (typeof player === "string") return { player };
  return summary === "full" ? { summary } : undefined;
}

const playerOf = (granted: Granted): string | undefined =>
  typeof granted === "object" && "player" in granted ? granted.player : undefined;

function urlOf({ url = "/" }: IncomingMessage): { name: string; params: URLSearchParams } {
  const [path, ...search] = url.split("?");
  return { name: path.split("/").at(-1) ?? "", params: new URLSearchParams(search.join("?")) };
}

const isKeeping = (request: IncomingMessage): boolean =>
  ["PUT", "DELETE"].includes(request.method ?? "") && urlOf(request).name.endsWith(KEEP_PATH);

function publicSummary(tape: TapeSummary): TapeSummary {
  const { id, name, createdAt, headTick, durationMs, complete, roomName, kept } = tape;
  const hidden = { bytes: 0, roomId: null, players: [], metadata: null };
  return {
    id,
    name,
    createdAt,
    headTick,
    durationMs,
    complete,
    roomName,
    ...hidden,
    ...(kept && { kept }),
  };
}

function idIn(name: string): string | undefined {
  try {
    return idOfName(decodeURIComponent(name));
  } catch {
    return undefined;
  }
}

class TapeRoutes<Request extends IncomingMessage> {
  private readonly copies: CopyCache;
  /** By id and version, so that a run of range requests reads a tape's index once. */
  private readonly known = new Map<string, { summary: TapeSummary; kind: TapeHeader["kind"] }>();

  constructor(private readonly options: TapeRoutesOptions<Request>) {
    this.copies = new CopyCache(options.cacheBytes ?? 64 * 1024 * 1024);
  }

  async handle(request: Request, response: ServerResponse): Promise<void> {
    response.setHeader("Cache-Control", "private, no-store");
    response.setHeader("X-Content-Type-Options", "nosniff");
    const { name, params } = urlOf(request);
    try {
      if (isKeeping(request)) {
        const id = idIn(name.slice(0, -KEEP_PATH.length) + TAPE_SUFFIX);
        sendJson(response, 200, await this.keep(request, id, request.method === "PUT"));
      } else if (name.endsWith(TAPE_SUFFIX)) await this.download(request, response, idIn(name));
      else sendJson(response, 200, await this.list(request, params));
    } catch (error) {
      this.fail(response, error);
    }
  }

  private async allow(request: Request, tape?: TapeSummary): Promise<Granted> {
    const granted = grantOf(await this.options.authorize(request, tape));
    if (granted) return granted;
    throw new DoOverError("unauthorized", "You may not have this.");
  }

  private async list(request: Request, params: URLSearchParams): Promise<TapeSummary[]> {
    await this.allow(request);
    const query = queryFromParams(params);
    const matches = matcherOf(query);
    return listTapes(this.options.store, query, async (tape) => {
      const granted = grantOf(await this.options.authorize(request, tape));
      if (granted === "full") return tape;
      // Only the tape of a room has a public part.
      if (!granted || (tape.roomName === null && tape.roomId === null)) return undefined;
      if (granted !== true && "summary" in granted) return tape;
      // A search must not give away what the summary hides. Players may look for themselves.
      const shown = publicSummary(tape);
      const players = tape.players.filter((player) => player === playerOf(granted));
      return matches({ ...shown, players }) ? shown : undefined;
    });
  }

  private async keep(
    request: Request,
    id: string | undefined,
    kept: boolean,
  ): Promise<{ id: string; kept: boolean }> {
    const { store, mayKeep } = this.options;
    await this.allow(request);
    const tape = mayKeep && id !== undefined ? await findTape(store, id) : undefined;
    if (mayKeep && !tape) throw noTape(id ?? "");
    if (!tape || (await mayKeep?.(request, tape)) !== true) {
      throw new DoOverError("unauthorized", "You may not choose whether this tape is kept.");
    }
    await keepTape(store, tape.id, kept);
    return { id: tape.id, kept };
  }

  private async open(id: string | undefined): Promise<Opened> {
    if (id === undefined) throw noTape("");
    const source = await this.options.store.open(id);
    const length = Math.min(source.size, TAIL_BYTES);
    const tail = Buffer.from(await source.read(source.size - length, length));
    const version = `${source.size}-${tail.toString("base64url")}`;
    const key = `${id}/${version}`;
    let about = this.known.get(key);
    if (!about) {
      const file = await TapeFile.open(source);
      about = { summary: { ...summaryOf(file), id }, kind: file.contents.header.kind };
      this.known.set(key, about);
      for (const old of this.known.keys())
        if (this.known.size > MOST_SUMMARIES) this.known.delete(old);
    }
    const summary = await withKept(this.options.store, id, about.summary);
    return { source, version, kind: about.kind, summary };
  }

  private async download(
    request: Request,
    response: ServerResponse,
    id: string | undefined,
  ): Promise<void> {
    const { source, version, summary, kind } = await this.open(id).catch(async (error: unknown) => {
      // A stranger is not told which tapes exist.
      await this.allow(request);
      throw error;
    });
    const granted = await this.allow(request, summary);
    const name = encodeURIComponent(summary.id + TAPE_SUFFIX).replace(/['()*]/g, "_");
    response.setHeader("Content-Type", "application/octet-stream");
    response.setHeader("Content-Disposition", `attachment; filename*=UTF-8''${name}`);
    if (granted === "full") {
      return sendBytes(request, response, source, { etag: `"${version}"`, ranges: true });
    }
    checkHasPublicPart({ kind });
    const player = playerOf(granted);
    const audience = player === undefined ? { public: true } : { player };
    async function* write(): AsyncGenerator<Uint8Array> {
      yield* copyOf(await TapeFile.open(source), audience);
    }
    const key = JSON.stringify([summary.id, version, audience]);
    const copy = await this.copies.get(key, write, () => isOver(response));
    if (isOver(response)) return;
    if (!copy) {
      response.setHeader("Accept-Ranges", "none");
      return sendChunks(request, response, write());
    }
    // The copy of a growing tape changes throughout, so pieces fetched apart would not fit together.
    const ranges = summary.complete;
    return sendBytes(request, response, bytesSource(copy.bytes), { etag: copy.etag, ranges });
  }

  private fail(response: ServerResponse, error: unknown): void {
    const known = error instanceof DoOverError ? error : undefined;
    const status = known && STATUS[known.code];
    if (!status) (this.options.onError ?? console.error)(error);
    if (isOver(response)) return;
    if (response.headersSent) return void response.destroy();
    for (const name of ["Content-Disposition", "Content-Range", "ETag"])
      response.removeHeader(name);
    // Other messages may name a path, a bucket or a piece of the tape.
    let reply = { code: "internal", message: "The tapes cannot be read now." };
    if (known?.code === "no_tape") reply = { code: known.code, message: "There is no such tape." };
    else if (known && status) reply = { code: known.code, message: known.message };
    else if (known && UNREADABLE.includes(known.code)) {
      reply = { code: known.code, message: "This tape cannot be read." };
    }
    sendJson(response, status ?? 500, reply);
  }
}

interface Opened {
  source: ByteSource;
  version: string;
  summary: TapeSummary;
  kind: TapeHeader["kind"];
}

/**
 * A handler for Node's http or for Express, under any prefix. A path that ends in `ID.tape` downloads
 * that tape, with Range. PUT and DELETE on `ID.keep` say whether it is kept. Any other path lists the
 * tapes, by the query in its parameters. Callers get public copies unless `authorize` grants more.
 */
export function tapeRoutes<Request extends IncomingMessage = IncomingMessage>(
  options: TapeRoutesOptions<Request>,
): (request: Request, response: ServerResponse, next?: () => void) => Promise<void> {
  const refuse = (message: string): never => {
    throw new DoOverError("bad_option", message);
  };
  if (typeof options?.authorize !== "function") {
    refuse("tapeRoutes needs authorize(request, tape). To give anyone public copies: () => true.");
  }
  if (typeof options.store?.open !== "function") {
    refuse('tapeRoutes needs a store, such as new FileTapeStore("tapes").');
  }
  if (!((options.cacheBytes ?? 0) >= 0)) {
    refuse(`cacheBytes is a number of 0 or more, not ${options.cacheBytes}.`);
  }
  if (options.mayKeep !== undefined && typeof options.mayKeep !== "function") {
    refuse(`mayKeep is a function of (request, tape), not ${String(options.mayKeep)}.`);
  }
  const routes = new TapeRoutes(options);
  return async (request, response, next) => {
    if (request.method === "GET" || request.method === "HEAD" || isKeeping(request)) {
      return routes.handle(request, response);
    }
    if (next) return next();
    response.setHeader("Allow", "GET, HEAD");
    sendJson(response, 405, { code: "unsupported", message: "Only GET and HEAD are served here." });
  };
}
