import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { deserialize, serialize } from "node:v8";
import type { ByteSource } from "../../shared/platform.js";
import type { Call } from "../../shared/protocol.js";
import type { TapeStore } from "../stores/store.js";
import { nameOf } from "./tickets.js";

/** What a player needs to be let in again without a second `onAuth`. */
export interface CarriedSeat {
  sessionId: string;
  identity: string;
  options: unknown;
  /** Missing if it is not plain data. */
  auth?: unknown;
  /** Their client has a ticket. */
  follows: boolean;
}

/** What the game has made of its room, beyond the world. */
export interface CarriedRoom {
  locked: boolean;
  private: boolean;
  metadata: unknown;
  maxClients: number;
  patchRate: number | null;
  autoDispose: boolean;
}

/** What happens once the players are back. */
export interface Sequel {
  /** Set if the match stays paused. */
  pause?: { by: string; endsInMs?: number };
  /** The room was not recording, and the tape was made only to move it. */
  dropsTape: boolean;
}

/** All that a new room needs besides the tape. It has credentials, so the store only gets it encrypted. */
export interface Manifest {
  roomName: string;
  tape: string;
  signer: string;
  /** Milliseconds since 1970. */
  expiresAt: number;
  options: Record<string, unknown>;
  room: CarriedRoom;
  seats: CarriedSeat[];
  sequel: Sequel;
  /** The calls for a referee that were still open. */
  calls?: Call[];
  /** The process that it left was ended by an uncaught exception. */
  afterCrash: boolean;
}

const CIPHER = "aes-256-gcm";
const IV_BYTES = 12;
const TAG_BYTES = 16;

const hasCode = (error: unknown, code: string): boolean => Object(error).code === code;

/**
 * One match's manifest in a store, and the claim on it. Whoever creates the claim and then still finds
 * the manifest is the one room that goes on. That holds for good, because the manifest is removed before the claim.
 */
export class StoredManifest {
  private readonly id: string;
  private readonly claimId: string;
  private readonly key: Buffer;
  private isClaimed = false;

  constructor(
    private readonly store: TapeStore,
    key: string,
  ) {
    this.id = `${nameOf(key)}.hand-over`;
    this.claimId = `${nameOf(key)}.claim`;
    this.key = Buffer.from(key, "hex");
  }

  write(manifest: Manifest): Promise<void> {
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv(CIPHER, this.key, iv);
    const body = Buffer.concat([cipher.update(serialize(manifest)), cipher.final()]);
    return this.create(this.id, Buffer.concat([iv, cipher.getAuthTag(), body]));
  }

  /** Nothing, if there is none. It throws for one that is still being written. */
  async read(): Promise<Manifest | undefined> {
    const source = await this.open(this.id);
    if (!source) return undefined;
    const bytes = await source.read(0, source.size);
    const decipher = createDecipheriv(CIPHER, this.key, bytes.subarray(0, IV_BYTES), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
    const body = bytes.subarray(IV_BYTES + TAG_BYTES);
    return deserialize(Buffer.concat([decipher.update(body), decipher.final()])) as Manifest;
  }

  /** Whether some room is taking the match over. */
  async isTaken(): Promise<boolean> {
    return (await this.open(this.claimId)) !== undefined;
  }

  /** Rejects with `tape_exists` if another room has the claim. */
  async claim(): Promise<void> {
    await this.create(this.claimId, Uint8Array.of(1));
    this.isClaimed = true;
  }

  /** Gives the claim up, if this has it, so that another room may try. */
  async release(): Promise<void> {
    if (!this.isClaimed) return;
    await this.store.remove(this.claimId);
    this.isClaimed = false;
  }

  /** From now on no room can go on from it. */
  async remove(): Promise<void> {
    await this.store.remove(this.id);
    await this.release();
  }

  private open(id: string): Promise<ByteSource | undefined> {
    return this.store
      .open(id)
      .catch((error: unknown) => (hasCode(error, "no_tape") ? undefined : Promise.reject(error)));
  }

  /** An S3 store that is cut off only finds out at the first write whether the id was free. */
  private async create(id: string, bytes: Uint8Array): Promise<void> {
    const sink = await this.store.create(id);
    try {
      await sink.write(0, bytes);
      await sink.close();
    } catch (error) {
      sink.abandon?.();
      if (!hasCode(error, "tape_exists")) await this.store.remove(id);
      throw error;
    }
  }
}
