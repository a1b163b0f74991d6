import type { Client, Deferred } from "@colyseus/core";
import type { RoomDriver } from "../../colyseus/driver/room-driver.js";
import { wrap, wrapSetter, type Method } from "../../colyseus/driver/wrap.js";
import { onWallClock } from "../../time/globals.js";

export interface Interval {
  fire(): void;
  everyMs: number;
}

/** Runs `work`, and returns the last interval that it set, which will never fire by itself. */
export function catchInterval(work: () => void): Interval | undefined {
  const real = globalThis.setInterval;
  let caught: Interval | undefined;
  Reflect.set(globalThis, "setInterval", (fire: () => void, everyMs: number) => {
    caught = { fire, everyMs };
    const handle = onWallClock(() => real(fire, everyMs));
    clearInterval(handle);
    return handle;
  });
  try {
    work();
  } finally {
    globalThis.setInterval = real;
  }
  return caught;
}

/** How long a tick is in a room with no step loop, unless it is told. */
const BEAT_MS = 50;

interface Hold {
  reconnection: Deferred<Client>;
  untilMs: number;
}

type Allow = (client: Client, seconds: "manual") => Deferred<Client>;

/** A simulated wall clock for a room, with what would wait on a real one. */
export class SimulatedTime {
  /** It goes on in a pause, and never goes back. */
  wallMs = 0;
  /** Colyseus's own step loop. */
  loop: Interval | undefined;
  /** The seats that `allowReconnection` is holding, by session id. */
  readonly holds = new Map<string, Hold>();

  constructor(private readonly allow: Allow) {}

  /** Holds a seat, by default as Colyseus does and unseen by the plugin. */
  hold(client: Client, seconds: number | "manual", allow = this.allow): Deferred<Client> {
    const reconnection = allow(client, "manual");
    const untilMs = typeof seconds === "number" ? this.wallMs + seconds * 1000 : Infinity;
    const forget = (): void => void this.holds.delete(client.sessionId);
    this.holds.set(client.sessionId, { reconnection, untilMs });
    reconnection.then(forget, forget);
    return reconnection;
  }

  get stepMs(): number {
    return this.loop?.everyMs ?? BEAT_MS;
  }

  extendHolds(ms: number): void {
    for (const hold of this.holds.values()) hold.untilMs += ms;
  }

  /** Gives up on the players whose time to reconnect has run out. */
  expireHolds(): void {
    for (const [sessionId, { untilMs }] of this.holds) {
      if (untilMs <= this.wallMs) this.expire(sessionId);
    }
  }

  expire(sessionId: string): void {
    this.holds.get(sessionId)?.reconnection.reject?.(false);
  }
}

/** Takes the place of every real timer that Colyseus sets for a room. */
export class HeadlessTime extends SimulatedTime {
  /** The room has not been set up yet, so the plugin's wrappers will lie over these. */
  constructor(private readonly driver: RoomDriver) {
    const { room, loopMethods, intervalMethods } = driver;
    super(room.allowReconnection.bind(room));
    Object.assign(room.clock, { now: () => this.wallMs });
    for (const name of Object.values(loopMethods)) {
      wrap<Method>(room, name, (set) => (...args) => {
        this.loop = catchInterval(() => set(...args));
      });
    }
    wrap(room, "resetAutoDisposeTimeout", () => () => undefined);
    for (const name of intervalMethods) wrap<Method>(room, name, (arm) => () => catchInterval(arm));
    wrap(
      room,
      "allowReconnection",
      () => (client: Client, seconds: number) => this.hold(client, seconds),
    );
    room.autoDispose = false;
  }

  /** Colyseus makes these setters when it sets the room up. */
  afterInit(): void {
    wrapSetter(this.driver.room, "autoDispose", () => () => undefined);
    wrapSetter(this.driver.room, "patchRate", (set) => (value) => catchInterval(() => set(value)));
  }
}
