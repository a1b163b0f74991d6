import type { Client, Room } from "@colyseus/core";
import { wrap } from "../driver/wrap.js";
import type { RepeatedHooks } from "./repeated-hooks.js";

const SENDS = ["send", "sendBytes"];
const BROADCASTS = ["broadcast", "broadcastBytes"];
const LISTING = ["lock", "unlock", "setPrivate", "setMetadata", "setMatchmaking"];

/**
 * Keeps an `onJoin` that will be taken back from reaching the players and the matchmaker. What it would tell them
 * never happens, and may be a secret: the hand that it deals is still on top of the deck.
 */
export class RejoinSilencer {
  private hasBegun = false;

  constructor(
    private readonly room: Room,
    private readonly repeated: RepeatedHooks,
  ) {}

  /** Call it for a session whose seat was waiting, before its `onJoin`. Other rooms never pay for this. */
  add(client: Client): void {
    this.silence(client, SENDS);
    if (!this.hasBegun) this.silence(this.room, [...BROADCASTS, ...LISTING]);
    this.hasBegun = true;
  }

  private silence(owner: object, names: string[]): void {
    const isOwn = (type: unknown): boolean =>
      typeof type === "string" && type.startsWith("__doover:");
    for (const name of names.filter((one) => one in owner))
      wrap(
        owner,
        name,
        (call: (...args: unknown[]) => unknown) =>
          (...args: unknown[]) =>
            this.repeated.isRejoining && !isOwn(args[0]) ? Promise.resolve() : call(...args),
      );
  }
}
