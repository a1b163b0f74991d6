import { sentMessageOf, type SentMessage } from "../playback/messages.js";
import type { TapeFile } from "../tape/file.js";

const BLOCK_TICKS = 256;
const MOST_BLOCKS = 64;

/** A tape's messages, read in blocks of ticks that all who watch it share. The tape may be growing. */
export class MessageBlocks {
  private readonly blocks = new Map<string, Promise<SentMessage[]>>();

  constructor(private readonly file: TapeFile) {}

  /** In the order that a client got them. Those past the last tick were sent after it. */
  async between(fromTick: number, toTick: number, take: number): Promise<SentMessage[]> {
    if (!this.file.contents.header.messages) return [];
    let found: SentMessage[] = [];
    let block = Math.floor(fromTick / BLOCK_TICKS);
    for (; block * BLOCK_TICKS <= toTick; block++) {
      const all = await this.block(block, take);
      found = found.concat(all.filter(({ tick }) => tick >= fromTick && tick <= toTick));
    }
    // Read ahead, so that play does not wait there. A failure comes up again when it is needed.
    this.block(block, take).catch(() => undefined);
    return found;
  }

  private block(block: number, take: number): Promise<SentMessage[]> {
    const { file, blocks } = this;
    const toTick = (block + 1) * BLOCK_TICKS - 1;
    const mayGrow = toTick > file.timeline(take).last.toTick;
    const key = `${take} ${block} ${mayGrow ? file.contents.entries.length : ""}`;
    const messages = blocks.get(key) ?? this.read(block * BLOCK_TICKS, toTick, take, key);
    blocks.delete(key);
    blocks.set(key, messages);
    for (const old of blocks.keys()) if (blocks.size > MOST_BLOCKS) blocks.delete(old);
    return messages;
  }

  private async read(from: number, to: number, take: number, key: string): Promise<SentMessage[]> {
    const messages: SentMessage[] = [];
    try {
      for await (const note of this.file.notes(from, to, take))
        if (note.kind === "message") messages.push(sentMessageOf(note));
    } catch (error) {
      this.blocks.delete(key);
      throw error;
    }
    const late = ({ afterPatch = false }: SentMessage): number => Number(afterPatch);
    return messages.sort((a, b) => a.tick - b.tick || late(a) - late(b));
  }
}
