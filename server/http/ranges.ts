import type { IncomingMessage, ServerResponse } from "node:http";
import type { ByteSource } from "../../shared/platform.js";
import { setHead } from "../http-reply.js";

const CHUNK_BYTES = 1024 * 1024;

/** One range as `[start, end)`; null when it lies outside; undefined when it is to be ignored. */
function parseRange(header: string | undefined, size: number): [number, number] | null | undefined {
  const match = /^bytes=\s*(\d*)-(\d*)\s*$/i.exec(header ?? "");
  if (!match || match[1] + match[2] === "") return undefined;
  const [first, last] = [Number(match[1]), match[2] === "" ? Infinity : Number(match[2])];
  if (match[1] === "") return last > 0 && size > 0 ? [Math.max(0, size - last), size] : null;
  if (last < first) return undefined;
  return first < size ? [first, Math.min(size, last + 1)] : null;
}

async function* chunksOf(
  source: ByteSource,
  start: number,
  end: number,
): AsyncGenerator<Uint8Array> {
  for (let at = start; at < end; at += CHUNK_BYTES) {
    yield await source.read(at, Math.min(CHUNK_BYTES, end - at));
  }
}

/** uwebsockets-express marks a response whose reader has left as finished, not as destroyed. */
export const isOver = (response: ServerResponse): boolean =>
  response.destroyed || response.finished;

function drainedOrClosed(response: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      response.off("drain", done).off("close", done);
      resolve();
    };
    response.on("drain", done).on("close", done);
  });
}

/** Sends a body at the reader's pace. A reader who leaves early is no failure. */
export async function sendChunks(
  request: IncomingMessage,
  response: ServerResponse,
  chunks: AsyncIterable<Uint8Array>,
): Promise<void> {
  if (request.method === "HEAD") return void response.end();
  // Not `pipeline`: under uwebsockets-express a response is no stream, and a failure would hang it.
  for await (const chunk of chunks) {
    if (isOver(response)) return;
    if (!response.write(chunk)) await drainedOrClosed(response);
  }
  if (!isOver(response)) response.end();
}

/** Answers a GET or a HEAD with some bytes, or with the one range of them that it asks for. */
export async function sendBytes(
  request: IncomingMessage,
  response: ServerResponse,
  source: ByteSource,
  { etag, ranges }: { etag: string; ranges: boolean },
): Promise<void> {
  const { size } = source;
  const current = (request.headers["if-range"] ?? etag) === etag;
  const range = ranges && current ? parseRange(request.headers.range, size) : undefined;
  response.setHeader("ETag", etag);
  response.setHeader("Accept-Ranges", ranges ? "bytes" : "none");
  if (range === null) {
    setHead(response, 416, { "Content-Range": `bytes */${size}`, "Content-Length": 0 });
    return void response.end();
  }
  const [start, end] = range ?? [0, size];
  if (range) response.setHeader("Content-Range", `bytes ${start}-${end - 1}/${size}`);
  setHead(response, range ? 206 : 200, { "Content-Length": end - start });
  await sendChunks(request, response, chunksOf(source, start, end));
}
