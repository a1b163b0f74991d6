import { createHash, createHmac, randomBytes, timingSafeEqual } from "node:crypto";

/** A match keeps these from room to room. Its players are given `key`, and nobody is given `signer`. */
export interface Secrets {
  /** Names the match's manifest in the store, and decrypts it. */
  key: string;
  /** Makes the proof that a seat is a player's own. */
  signer: string;
}

export interface Ticket {
  key: string;
  proof: string;
  sessionId: string;
}

const random = (): string => randomBytes(32).toString("hex");

export const newSecrets = (): Secrets => ({ key: random(), signer: random() });

export const isKey = (text: unknown): text is string =>
  typeof text === "string" && /^[0-9a-f]{64}$/.test(text);

/** What a match is called in the store and in presence, where its key must not be. */
export const nameOf = (key: string): string =>
  createHash("sha256").update(key).digest("hex").slice(0, 32);

export const proofOf = ({ signer }: Secrets, sessionId: string): string =>
  createHmac("sha256", signer).update(sessionId).digest("hex");

export const proves = (secrets: Secrets, sessionId: string, proof: unknown): boolean =>
  isKey(proof) && timingSafeEqual(Buffer.from(proof), Buffer.from(proofOf(secrets, sessionId)));

export const writeTicket = (secrets: Secrets, sessionId: string): string =>
  `${secrets.key}.${proofOf(secrets, sessionId)}.${sessionId}`;

export function readTicket(text: unknown): Ticket | undefined {
  const [, key, proof, sessionId] =
    /^(\w+)\.(\w+)\.(.{1,256})$/s.exec(typeof text === "string" ? text : "") ?? [];
  return isKey(key) && isKey(proof) ? { key, proof, sessionId } : undefined;
}
