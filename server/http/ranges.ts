import type { IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import type { ByteSource } from "../../shared/platform.js";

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

/** Sends a body at the reader's pace. A reader who leaves early is no failure. */
export async function sendChunks(
  request: IncomingMessage,
  response: ServerResponse,
  chunks: AsyncIterable<Uint8Array>,
): Promise<void> {
  if (request.method === "HEAD") return void response.end();
  await pipeline(chunks, response).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ERR_STREAM_PREMATURE_CLOSE" && error.code !== "ERR_STREAM_UNABLE_TO_PIPE") {
      throw error;
    }
  });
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
    response.writeHead(416, { "Content-Range": `bytes */${size}`, "Content-Length": 0 });
    return void response.end();
  }
  const [start, end] = range ?? [0, size];
  if (range) response.setHeader("Content-Range", `bytes ${start}-${end - 1}/${size}`);
  response.writeHead(range ? 206 : 200, { "Content-Length": end - start });
  await sendChunks(request, response, chunksOf(source, start, end));
}
