import { Room } from "@colyseus/core";
import type { CallbackRunner } from "../../control/callback-runner.js";
import type { MatchPort } from "../../control/match-port.js";
import type { Method } from "../driver/wrap.js";

const runners = new WeakMap<object, (call: () => unknown) => unknown>();

function apply(this: Method, self: unknown, args: unknown[] | undefined): unknown {
  const call = (): unknown => Reflect.apply(this, self, args ?? []);
  const run = runners.get(self as object);
  return run ? run(call) : call();
}

/** The methods of the game's classes, and the functions in the room's fields. No getter is called. */
function* methodsOf(room: Room): Iterable<Method> {
  for (let owner = room; owner && owner !== Room.prototype; owner = Object.getPrototypeOf(owner)) {
    for (const [name, { value, enumerable }] of Object.entries(
      Object.getOwnPropertyDescriptors(owner),
    )) {
      // What is hidden on the room itself is one of DoOver's wrappers.
      const isGames = name !== "constructor" && (enumerable || owner !== room);
      if (isGames && typeof value === "function") yield value as Method;
    }
  }
}

/**
 * Has a `remoteRoomCall` during a scrub read and write the head. The matchmaker cannot be wrapped, and it calls
 * `room[name].apply(room, args)` from whichever process. So each method gets an `apply` of its own. That leaves
 * the function the one that the world holds, and the game's own calls of it see the shown position as before.
 */
export function runRemoteCallsAtHead(
  room: Room,
  match: MatchPort,
  callbacks: CallbackRunner,
): void {
  runners.set(room, (call) => {
    const isShowing = match.state === "scrubbing" || match.state === "reviewing";
    if (!isShowing || callbacks.running) return call();
    // What it returns may be a live object, which the caller reads a moment later.
    setImmediate(match.visitHead());
    return callbacks.atHead(call);
  });
  const prepare = (): void => {
    for (const method of methodsOf(room))
      if (!Object.hasOwn(method, "apply"))
        Reflect.defineProperty(method, "apply", {
          value: apply,
          writable: true,
          configurable: true,
        });
  };
  match.reporter.on("paused", prepare);
  match.reporter.on("rewindBegan", prepare);
}
