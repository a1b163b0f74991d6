import { statusOf, type Bucket } from "./bucket.js";

const BID_ROUNDS = 8;
const BID_WAIT_MS = 25;
/** A bid this much older than one's own was left by a process that died. */
const STALE_BID_MS = 5 * 60_000;

/**
 * Where a write cannot be made conditional, each contender writes a bid of its own and then lists.
 * Of two who overlap, at least one sees the other, so whoever sees no other bid is alone. All but
 * the lowest bid are withdrawn, so that one gets through.
 */
async function putByBid(bucket: Bucket, name: string, token: string): Promise<void> {
  const bid = `${name}-${token}`;
  try {
    for (let round = 1, bidding = false; round <= BID_ROUNDS; round++) {
      if (!bidding) await bucket.put(bid, Buffer.from(token));
      const listing = await bucket.list(name);
      const { writtenAt = 0 } = listing.find((object) => object.name === bid) ?? {};
      const rivals = listing.filter(
        (other) =>
          other.name !== bid &&
          other.name.startsWith(`${name}-`) &&
          writtenAt - other.writtenAt < STALE_BID_MS,
      );
      // That listing may have passed the object's place just before a winner wrote it and withdrew.
      const latest = rivals.length > 0 ? listing : await bucket.list(name);
      if (latest.some((object) => object.name === name)) return;
      if (rivals.length === 0) return void (await bucket.put(name, Buffer.from(token)));
      bidding = rivals.every((rival) => bid < rival.name);
      if (!bidding) await bucket.delete(bid);
      await new Promise((resolve) => setTimeout(resolve, round * BID_WAIT_MS));
    }
  } finally {
    await bucket.delete(bid).catch(() => undefined);
  }
}

/** Writes `token` as an object unless that is there. Of several who try at once, only one writes. */
export async function putExclusively(bucket: Bucket, name: string, token: string): Promise<void> {
  if (!bucket.putsOnlyNew) return putByBid(bucket, name, token);
  try {
    await bucket.put(name, Buffer.from(token), { onlyNew: true });
  } catch (error) {
    const status = statusOf(error);
    if (status === 412 || status === 409) return;
    if (status !== 501 && (error as { cause?: Error }).cause?.name !== "NotImplemented")
      throw error;
    bucket.putsOnlyNew = false;
    await putByBid(bucket, name, token);
  }
}
