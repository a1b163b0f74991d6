import type { ByteSource } from "../../shared/platform.js";
import type { TapeSummary } from "../../shared/protocol.js";

/** The writing end of one tape. Its calls never overlap. */
export interface TapeSink {
  /**
   * Adds bytes at `offset`, the end of what has been written, and resolves once they are safe.
   * After a failure it is called again at the same offset, with those bytes and perhaps more.
   */
  write(offset: number, bytes: Uint8Array): Promise<void>;
  /**
   * During an outage, offers bytes to be held somewhere nearer than the store. If it resolves with
   * true they are not sent again, and are safe once a later `write` resolves, even one of no bytes.
   */
  spool?(offset: number, bytes: Uint8Array): Promise<boolean>;
  /** Once it resolves, nothing more is written. After a failure, either method may follow. */
  close(): Promise<void>;
  /** Called in place of `close` on a tape that is given up, at any moment: drop timers and handles. */
  abandon?(): void;
}

/** Where tapes go. */
export interface TapeStore {
  /** Begins a tape. It rejects with `tape_exists` rather than overwrite one. */
  create(id: string): Promise<TapeSink>;
  /** A tape as it stands now, finished or not. It rejects with `no_tape`. */
  open(id: string): Promise<ByteSource>;
  /** Every tape that can be read, newest first. */
  list(): Promise<TapeSummary[]>;
  /** Deletes a tape, if it is there. */
  remove(id: string): Promise<void>;
  /** Exempts a tape from retention, or ends that. Its summary then has `kept`. It rejects with `no_tape`. */
  keep?(id: string, kept?: boolean): Promise<void>;
}
