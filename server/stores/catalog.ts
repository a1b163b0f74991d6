import "../platform.js";
import { DoOverError } from "../../shared/errors.js";
import type { ByteSource } from "../../shared/platform.js";
import type { TapeSummary } from "../../shared/protocol.js";
import { TapeFile } from "../../shared/tape/file.js";
import { summaryOf } from "../../shared/tape/info.js";
import { mapPooled } from "./pool.js";

/** Something in a store that may be a tape. */
export interface Stored {
  id: string;
  bytes: number;
  /** When it was last written, in milliseconds since 1970. */
  writtenAt: number;
  /** Changes whenever its bytes do. */
  version: string;
  /** Some process may still be writing it. */
  inProgress: boolean;
  open(): Promise<ByteSource>;
}

/** Reads the summaries of a store's tapes, and reads each again only when it has changed. */
export class Catalog {
  private known = new Map<string, { version: string; summary: TapeSummary | undefined }>();

  /** Newest first, without what is not a tape or has no tick yet. */
  async list(found: readonly Stored[]): Promise<TapeSummary[]> {
    const read = await mapPooled(found, async (stored) => {
      const { id, version } = stored;
      const known = this.known.get(id);
      if (known?.version === version) return [id, known] as const;
      return [id, { version, summary: await summarize(stored) }] as const;
    });
    this.known = new Map(read);
    return read
      .flatMap(([, { summary }]) => (summary ? [{ ...summary }] : []))
      .sort((a, b) => b.createdAt - a.createdAt || (a.id < b.id ? 1 : -1));
  }
}

async function summarize(stored: Stored): Promise<TapeSummary | undefined> {
  try {
    // A renamed or recovered file goes by its new name, since that is what opens it.
    return { ...summaryOf(await TapeFile.open(await stored.open())), id: stored.id };
  } catch (error) {
    const failed = error instanceof DoOverError && error.code === "store_failed";
    // Another user's tape is private, which is no reason to hide this user's own.
    if (failed && (error.cause as NodeJS.ErrnoException)?.code !== "EACCES") throw error;
    return undefined;
  }
}
