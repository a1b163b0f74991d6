import type { DoOverError } from "../../../shared/errors.js";
import type { ByteSource } from "../../../shared/platform.js";
import type { TapeSummary } from "../../../shared/protocol.js";
import type { IndexFolder } from "./index-folder.js";

export interface CatalogOptions {
  /** Told, once, why something that looks like a tape is left out of lists. By default it is a process warning. */
  onSkipped?(name: string, reason: string): void;
}

/** What changes in a summary with every write. */
export type Progress = Pick<TapeSummary, "headTick" | "durationMs">;

/** Something in a store that may be a tape. */
export interface Stored {
  id: string;
  /** Of its file or object. */
  name: string;
  bytes: number;
  /** When it was last written or touched, in milliseconds since 1970. */
  writtenAt: number;
  /** Changes whenever its bytes do. */
  version: string;
  writer: "here" | "none" | "unknown";
  kept: boolean;
  open(): Promise<ByteSource>;
  /** As of its last write, where the store `carriesProgress`. */
  progress?(): Promise<Progress | undefined>;
}

/** A name in a store. Finding out more may have a cost, which is paid only for the tapes of a page. */
export interface Found {
  id: string;
  /** Undefined if it has gone, or is no file. */
  stat(): Promise<Stored | undefined>;
}

/** What a catalog needs of its store. */
export interface Shelf {
  index: IndexFolder;
  /** Each write takes its `Progress` along, so a summary is published only when more than that changes. */
  carriesProgress?: boolean;
  /** Called before each listing. */
  prepare?(): Promise<void>;
  /** Everything, or what there is of these ids. */
  find(ids?: readonly string[]): Promise<Found[]>;
  /** Sets whether a tape is kept. That is not in the index, which may be deleted. */
  mark(id: string, kept: boolean): Promise<void>;
  /** Whether a failure to read or delete one tape would have met any other too. */
  isOutage(error: DoOverError): boolean;
}
