import type { IncomingMessage } from "node:http";
import type { CommandRequest, Seen } from "../../../shared/admin.js";
import { DoOverError } from "../../../shared/errors.js";
import { limits } from "../../../shared/limits.js";

/** A command and a reason, with every character escaped. */
const LONGEST_BODY_BYTES = limits.commandLength * 12 + 256;

export type Unchecked<Shape> = Partial<Record<keyof Shape, unknown>>;

/** What a path asks for, under any prefix. */
export interface Route {
  kind: "rooms" | "tapes";
  id?: string;
  part?: "look" | "keep";
  query: URLSearchParams;
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** In this order, a room that is called "rooms" or "tapes", or a prefix that ends in "/tapes", is not mistaken. */
const PATHS = [
  /\/(rooms)\/([^/]+)\/(look)\/?$/,
  /\/(rooms)\/([^/]+)\/?$/,
  /\/(rooms)\/?$/,
  /\/(tapes)\/([^/]+)\/(look|keep)\/?$/,
  /\/(tapes)\/?$/,
  /\/(tapes)\/([^/]+)\/?$/,
];

export function routeOf({ url = "" }: IncomingMessage): Route {
  const [path, ...search] = url.split("?");
  const [, kind = "rooms", id, part] = PATHS.map((one) => one.exec(path)).find(Boolean) ?? [];
  const query = new URLSearchParams(search.join("?"));
  return { kind, id: id && decoded(id), part, query } as Route;
}

/** Only JSON is taken, which a page of another site cannot send with the referee's cookies. */
export async function readBody(
  request: IncomingMessage & { body?: unknown },
): Promise<Unchecked<CommandRequest>> {
  const advice = 'Send JSON, such as {"command": "back 10"}, as application/json.';
  if (!/^application\/json\s*(;|$)/i.test(request.headers["content-type"] ?? ""))
    throw new DoOverError("bad_argument", advice);
  // A body parser may have read it already. uwebsockets-express always has, and leaves the text.
  const { body } = request;
  const isText = typeof body === "string" || Buffer.isBuffer(body);
  if (!isText && request.readableEnded !== false) return Object(body);
  const pieces = isText ? [Buffer.from(body)] : request.iterator({ destroyOnReturn: false });
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of pieces) {
    bytes += (chunk as Buffer).length;
    if (bytes > LONGEST_BODY_BYTES)
      throw new DoOverError("too_long", `Send at most ${LONGEST_BODY_BYTES} bytes.`);
    chunks.push(chunk as Buffer);
  }
  try {
    return Object(JSON.parse(new TextDecoder().decode(Buffer.concat(chunks))));
  } catch {
    throw new DoOverError("bad_argument", advice);
  }
}

/** A check that cannot be read is refused, because passing over it would let a stale command through. */
export function checkSeen({ takeId, tick }: Unchecked<Seen>): Seen {
  if (takeId !== undefined && takeId !== null && typeof takeId !== "string")
    throw new DoOverError("bad_argument", "`takeId` is the text that `GET /rooms` gave.");
  if (tick !== undefined && !Number.isSafeInteger(tick))
    throw new DoOverError("bad_argument", "`tick` is a whole number.");
  return { takeId, tick: tick as number | undefined };
}

export function wholeNumberIn(query: URLSearchParams, name: string): number | undefined {
  const text = query.get(name)?.trim();
  if (!text) return undefined;
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new DoOverError("bad_argument", `\`${name}\` is a whole number, 0 or more.`);
}
