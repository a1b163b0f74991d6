import { bytesOf, concatBytes } from "../bytes.js";
import { DoOverError, messageOf } from "../errors.js";
import { platform, type ByteSource } from "../platform.js";
import { PREAMBLE_BYTES, checkPreamble } from "./records.js";

/** A path (in Node), a URL, bytes, a Blob, a stream, or what a store's `open` gives. */
export type TapeSource =
  | string
  | URL
  | Uint8Array
  | ArrayBuffer
  | Blob
  | ReadableStream<Uint8Array>
  | AsyncIterable<Uint8Array>
  | ByteSource;

/** A stream cannot be read by range, so all of it is read into memory. */
const LONGEST_STREAM_BYTES = 1024 * 1024 * 1024;

export function bytesSource(bytes: Uint8Array): ByteSource {
  return {
    size: bytes.length,
    read: (offset, length) => Promise.resolve(bytes.subarray(offset, offset + length)),
  };
}

async function* chunksOf(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    await reader.cancel().catch(() => undefined);
  }
}

type StartCheck = (bytes: Uint8Array) => void;

async function streamSource(
  stream: AsyncIterable<Uint8Array>,
  check: StartCheck,
): Promise<ByteSource> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of stream) {
      if (!(chunk instanceof Uint8Array)) {
        throw new DoOverError("not_a_tape", "This stream gives text. Open it without an encoding.");
      }
      chunks.push(chunk);
      if (size < PREAMBLE_BYTES && size + chunk.length >= PREAMBLE_BYTES)
        check(concatBytes(chunks));
      if ((size += chunk.length) > LONGEST_STREAM_BYTES) {
        throw new DoOverError("limit", "This stream is over 1 GiB. Open the tape by path or URL.");
      }
    }
  } catch (cause) {
    if (cause instanceof DoOverError) throw cause;
    throw new DoOverError("store_failed", `Cannot read the stream: ${messageOf(cause)}`, { cause });
  }
  return bytesSource(concatBytes(chunks));
}

async function urlSource(url: string, check: StartCheck): Promise<ByteSource> {
  // A query may hold a signature, which does not belong in an error.
  const shown = url.replace(/\?.*/, "");
  const failed = (cause: unknown): never => {
    throw new DoOverError("store_failed", `Cannot fetch ${shown}: ${messageOf(cause)}`, { cause });
  };
  const get = async (offset: number, length: number): Promise<Response> => {
    const headers = { range: `bytes=${offset}-${offset + length - 1}` };
    const response = await fetch(url, { headers }).catch(failed);
    if (response.status === 404) throw new DoOverError("no_tape", `There is no tape at ${shown}.`);
    return response.ok || response.status === 416 ? response : failed(`status ${response.status}`);
  };
  const first = await get(0, 4096);
  if (first.status === 416 || !first.body) return bytesSource(new Uint8Array(0));
  if (first.status !== 206) return streamSource(chunksOf(first.body), check);
  const start = new Uint8Array(await first.arrayBuffer().catch(failed));
  const size = Number(/\/(\d+)$/.exec(first.headers.get("content-range") ?? "")?.[1]);
  if (!Number.isSafeInteger(size)) failed("its Content-Range header is missing, or hidden by CORS");
  return {
    size,
    async read(offset, length) {
      if (offset + length <= start.length) return start.subarray(offset, offset + length);
      const bytes = new Uint8Array(await (await get(offset, length)).arrayBuffer().catch(failed));
      return bytes.length === length
        ? bytes
        : failed(`it sent ${bytes.length} bytes, not ${length}`);
    },
  };
}

/** `check` sees the first bytes of a stream, so that a wrong one is refused before it is all read. */
export async function toByteSource(
  source: TapeSource,
  check: StartCheck = checkPreamble,
): Promise<ByteSource> {
  if (typeof source === "string" || source instanceof URL) {
    const text = String(source);
    const { openPath } = platform;
    return openPath && !/^(https?|blob|data):/i.test(text)
      ? openPath(text)
      : urlSource(text, check);
  }
  if (ArrayBuffer.isView(source)) return bytesSource(bytesOf(source));
  if (source instanceof ArrayBuffer) return bytesSource(new Uint8Array(source));
  if (source instanceof Blob) {
    return {
      size: source.size,
      read: async (offset, length) =>
        new Uint8Array(await source.slice(offset, offset + length).arrayBuffer()),
    };
  }
  if (source instanceof ReadableStream) return streamSource(chunksOf(source), check);
  if (typeof source === "object" && source !== null) {
    if (Symbol.asyncIterator in source) return streamSource(source, check);
    if (typeof source.read === "function" && typeof source.size === "number") return source;
  }
  throw new DoOverError(
    "bad_argument",
    `Cannot open ${String(source)} as a tape. Give a path, a URL, bytes, a Blob or a stream.`,
  );
}
