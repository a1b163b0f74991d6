import { Clock, type Room } from "@colyseus/core";
import type { CallbackRunner } from "../../control/callback-runner.js";
import type { MatchPort } from "../../control/match-port.js";
import { onWallClock } from "../../time/globals.js";
import { wrap, type Method } from "../driver/wrap.js";

/** Every transport gives a client the `readyState` of a WebSocket, in which 1 is open. */
const isClosing = (client: object): boolean => Reflect.get(client, "readyState") > 1;

type SetTimer = (callback: Method, ...rest: never[]) => unknown;

/**
 * A server's shutdown is never rewound or paused. Its hook and devMode's cache see the head, the hook's timers
 * run on the wall clock, and the recording ends before everyone is disconnected.
 */
export function wrapShutdown(room: Room, match: MatchPort, callbacks: CallbackRunner): void {
  /** Made when the shutdown begins. */
  let wall: Clock | undefined;
  let inHook = false;
  const visits = new Set<() => void>();

  const runHook = (hook: () => unknown): unknown =>
    callbacks.atHead((leaveEarly) => {
      visits.add(leaveEarly);
      inHook = true;
      try {
        return onWallClock(hook);
      } finally {
        inHook = false;
        // A hook that closes every socket by itself has ended the match, as `disconnect` would.
        const { clients } = room;
        if (clients.length > 0 && clients.every(isClosing)) void match.shutDown();
      }
    });
  // What runs outside any callback by then is the hook, going on after an `await`.
  const wallClock = (): Clock | undefined => (inHook || !callbacks.running ? wall : undefined);

  const begin = (): void => {
    if (wall) return;
    wall = onWallClock(() => new Clock(true));
    for (const name of ["setTimeout", "setInterval"] as const) {
      wrap<SetTimer>(room.clock, name, (set) => (callback: Method, ...rest: never[]) => {
        const onWall = wallClock();
        if (!onWall) return set(callback, ...rest);
        return (onWall[name] as SetTimer)((...args) => runHook(() => callback(...args)), ...rest);
      });
    }
    wrap<Clock["duration"]>(
      room.clock,
      "duration",
      (duration) => (ms: number) => wallClock()?.duration(ms) ?? duration(ms),
    );
  };

  wrap<Method>(room, "onBeforeShutdown", (hook) => () => (begin(), runHook(hook)));

  wrap<Method | undefined>(room, "onCacheRoom", (hook) => () => {
    begin();
    // Colyseus reads the state straight after this.
    queueMicrotask(match.visitHead());
    return hook?.();
  });

  wrap<Method>(room, "disconnect", (disconnect) => (...args) => {
    // A hook that is asleep on the frozen clock would keep the room from ever closing.
    const stopping = wall || match.frozen ? match.shutDown() : undefined;
    if (!wall) return disconnect(...args);
    for (const leave of visits) leave();
    return stopping ? stopping.then(() => disconnect(...args)) : disconnect(...args);
  });

  wrap<Method>(room, "onDispose", (onDispose) => () => (wall?.stop(), onDispose()));
}
