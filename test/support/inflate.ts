import { readStreams } from "../../shared/timeline/blocks.js";
import { TapeFile } from "../../shared/tape/file.js";
import type { ByteSource } from "../../shared/platform.js";

/** All of a tape as text, with every record inflated: where a secret would show. */
export async function inflatedText(source: ByteSource) {
  const file = await TapeFile.open(source);
  const pieces = [await source.read(0, source.size)];
  for await (const [entry, body] of file.bodies(file.contents.entries)) {
    pieces.push(...(await readStreams(body, entry.kind === "notes" ? 1 : 2)));
  }
  return Buffer.concat(pieces).toString("latin1");
}
