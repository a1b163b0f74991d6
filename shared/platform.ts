/** Bytes that can be read by range: a file, an object in a bucket, a URL. */
export interface ByteSource {
  readonly size: number;
  /** Resolves with exactly `length` bytes. The range always lies within `size`. */
  read(offset: number, length: number): Promise<Uint8Array>;
}

interface Platform {
  /** Raw deflate. Without it, blocks are stored as they are. */
  deflate?(bytes: Uint8Array): Uint8Array;
  /** Raw inflate, failing once the output passes `length`. */
  inflate(bytes: Uint8Array, length: number): Uint8Array | Promise<Uint8Array>;
  crc32(bytes: Uint8Array, seed: number): number;
  /** Opens a path or a `file:` URL. Without it, every text is a URL. */
  openPath?: (path: string) => Promise<ByteSource>;
}

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

/** What every platform has. The Node entries put faster, synchronous versions in their place. */
export const platform: Platform = {
  async inflate(bytes, length) {
    const output = new Uint8Array(length);
    const reader = new ReadableStream<BufferSource>({
      // A Blob would be shorter, but browsers make one in another process.
      start(controller) {
        controller.enqueue(bytes as BufferSource);
        controller.close();
      },
    })
      .pipeThrough(new DecompressionStream("deflate-raw"))
      .getReader();
    for (let filled = 0; ;) {
      const { done, value } = await reader.read();
      if (done) return output.subarray(0, filled);
      if (filled + value.length > length) {
        await reader.cancel();
        throw new RangeError(`it inflates past ${length} bytes`);
      }
      output.set(value, filled);
      filled += value.length;
    }
  },
  crc32(bytes, seed) {
    let crc = ~seed;
    for (let i = 0; i < bytes.length; i++) crc = CRC_TABLE[(crc ^ bytes[i]) & 255] ^ (crc >>> 8);
    return ~crc >>> 0;
  },
};
