import { DoOverError } from "../../../shared/errors.js";
import type { Call } from "../../../shared/protocol.js";
import { TokenBucket } from "../../scheduling/token-bucket.js";
import type { Member } from "../caller.js";

/** How many calls one person may make at once, and how long each takes to earn back. */
const PERSON = { burst: 2, seconds: 30 };
/** The same for the whole room, because without `identify` whoever joins again is a new person. */
const ROOM = { burst: 20, seconds: 6 };
const MOST_OPEN = 20;

const bucketOf = ({ burst, seconds }: typeof PERSON): TokenBucket =>
  new TokenBucket(burst, 1 / seconds);

/** The calls for a referee that nobody has answered. They outlast the recording that they were made in. */
export class Calls {
  private open: Call[] = [];
  private lastId = 0;
  private readonly people = new Map<string, TokenBucket>();
  private readonly room = bucketOf(ROOM);

  status(): Call[] | undefined {
    return this.open.length > 0 ? this.open.map((call) => ({ ...call })) : undefined;
  }

  /** Counts a call against the limits, or throws. */
  admit(member: Member | undefined): void {
    if (!member) {
      const message = "Only a client can call a referee. Use `mark` to label a position.";
      throw new DoOverError("unauthorized", message);
    }
    for (const [identity, { left }] of this.people)
      if (left === PERSON.burst) this.people.delete(identity);
    const own = this.people.get(member.identity) ?? bucketOf(PERSON);
    const seconds = Math.max((1 - own.left) * PERSON.seconds, (1 - this.room.left) * ROOM.seconds);
    if (seconds > 0) {
      const message = `A referee has just been called. You can call again in ${Math.ceil(seconds)} s.`;
      throw new DoOverError("rate_limited", message);
    }
    own.spend(1);
    this.room.spend(1);
    this.people.set(member.identity, own);
  }

  add(call: Omit<Call, "id" | "at">): void {
    this.open.push({ id: ++this.lastId, at: Date.now(), ...call });
    if (this.open.length <= MOST_OPEN) return;
    // Someone who calls again and again pushes out their own calls before anyone else's.
    const repeated = this.open.findIndex(({ by }, i) =>
      this.open.some((later, j) => j > i && later.by === by),
    );
    this.open.splice(Math.max(0, repeated), 1);
  }

  /** Takes on the open calls of a room whose match has moved here. */
  adopt(calls: readonly Call[]): void {
    this.open = [...calls];
    this.lastId = Math.max(0, ...calls.map(({ id }) => id));
  }

  /** Closes one call or, with none given, all. */
  dismiss(id: number | undefined): void {
    if (id !== undefined && !this.open.some((call) => call.id === id))
      throw new DoOverError("wrong_state", `Call ${id} is not open. It may have been answered.`);
    this.open = this.open.filter((call) => id !== undefined && call.id !== id);
  }

  /** A referee has ordered a do-over from a tick, which answers the calls made from there on. */
  answerFrom(tapeId: string | null, tick: number): void {
    this.open = this.open.filter((call) => call.tapeId !== tapeId || call.tick < tick);
  }
}
