import { ByteReader, concatBytes, malformed, type ByteWriter } from "../bytes.js";
import { DoOverError, messageOf } from "../errors.js";
import { limits } from "../limits.js";
import { platform } from "../platform.js";
import type { Steps } from "../steps.js";

/** Small enough that deflating one block does not delay a tick. */
const BLOCK_BYTES = 32 * 1024;
const NOT_WORTH_DEFLATING = 40;
const BLOCKS_SKIPPED_AFTER_NOISE = 15;

/** Writes a stream, or the rest of one, and the zero that ends it. */
export function* writeBlocks(out: ByteWriter, bytes: Uint8Array, noise?: number): Steps<void> {
  yield* appendBlocks(out, bytes, noise);
  out.byte(0);
}

/**
 * Writes part of a stream as blocks that are each deflated or stored. A block that keeps more than the
 * share `noise` of its bytes has the next few stored without a try.
 */
export function* appendBlocks(out: ByteWriter, bytes: Uint8Array, noise = 0.88): Steps<void> {
  let skip = 0;
  for (let start = 0; start < bytes.length; start += BLOCK_BYTES) {
    const block = bytes.subarray(start, start + BLOCK_BYTES);
    const tried = skip-- <= 0 && block.length > NOT_WORTH_DEFLATING;
    const deflated = tried ? platform.deflate?.(block) : undefined;
    if (tried && deflated && deflated.length > block.length * noise) {
      skip = BLOCKS_SKIPPED_AFTER_NOISE;
    }
    const smaller = deflated !== undefined && deflated.length < block.length;
    out.uint(block.length * 2 + (smaller ? 1 : 0));
    if (smaller) out.sized(deflated);
    else out.raw(block);
    if (tried) yield;
  }
}

type Piece = Uint8Array | Promise<Uint8Array>;

function inflateBlock(bytes: Uint8Array, length: number): Piece {
  const check = (output: Uint8Array): Uint8Array => {
    if (output.length === length) return output;
    throw malformed(`a block inflates to ${output.length} bytes, not ${length}`);
  };
  const fail = (error: unknown): never => {
    if (error instanceof DoOverError) throw error;
    throw malformed(`a block of ${length} bytes cannot be inflated (${messageOf(error)})`);
  };
  try {
    const output = platform.inflate(bytes, length);
    return output instanceof Promise ? output.then(check, fail) : check(output);
  } catch (error) {
    return fail(error);
  }
}

interface Block {
  bytes: Uint8Array;
  /** The inflated length of a deflated block. */
  length?: number;
}

/** Finds the blocks of each stream, and checks their sizes before any is inflated. */
function splitStreams(bytes: Uint8Array, count: number): Block[][] {
  const input = new ByteReader(bytes);
  let total = 0;
  return Array.from({ length: count }, () => {
    const blocks: Block[] = [];
    for (let header = input.uint(); header !== 0; header = input.uint()) {
      const length = Math.floor(header / 2);
      if (length === 0 || length > limits.blockBytes)
        throw malformed(`a block claims ${length} bytes`);
      // Each block counts as full, so that the limit also bounds how many there are.
      total += Math.max(length, BLOCK_BYTES / 2);
      if (total > limits.recordBytes)
        throw malformed(`it inflates past ${limits.recordBytes} bytes`);
      blocks.push(header % 2 ? { bytes: input.sized(), length } : { bytes: input.raw(length) });
    }
    return blocks;
  });
}

const open = ({ bytes, length }: Block): Piece => (length ? inflateBlock(bytes, length) : bytes);

export async function readStreams(bytes: Uint8Array, count: number): Promise<Uint8Array[]> {
  const streams: Uint8Array[] = [];
  for (const blocks of splitStreams(bytes, count)) {
    const pieces: Uint8Array[] = [];
    for (const block of blocks) pieces.push(await open(block));
    streams.push(concatBytes(pieces));
  }
  return streams;
}

/** For the server, whose platform inflates at once. */
export function readStreamsNow(bytes: Uint8Array, count: number): Uint8Array[] {
  return splitStreams(bytes, count).map((blocks) => concatBytes(blocks.map(open) as Uint8Array[]));
}
