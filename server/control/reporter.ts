import { levels, pino } from "pino";
import { Emitter } from "../../shared/emitter.js";
import { DoOverError, asDoOverError, messageOf } from "../../shared/errors.js";
import type { Status } from "../../shared/protocol.js";
import { nearest } from "../../shared/suggest.js";
import type { Log } from "../history/context.js";
import { onWallClock } from "../time/globals.js";
import type { Logger } from "./config/options.js";

/** What each event's listeners are given. */
export interface Events {
  recordingStarted: Status;
  recordingStopped: Status;
  paused: Status;
  resumed: Status;
  rewindBegan: Status;
  /** `fromTick` is where the discarded take ended. */
  rewindCommitted: Status & { fromTick: number };
  rewindCancelled: Status;
  /** A seat has passed from one of a player's session ids to the one that they have now. */
  reseated: { from: string; to: string };
  tapeSaved: Status & { id: string; name: string | null };
  status: Status;
  error: DoOverError;
}

const NAMES: (keyof Events)[] = [
  "recordingStarted",
  "recordingStopped",
  "paused",
  "resumed",
  "rewindBegan",
  "rewindCommitted",
  "rewindCancelled",
  "reseated",
  "tapeSaved",
  "status",
  "error",
];

let processLogger: Logger | undefined;

const LEVELS = [...Object.keys(levels.values), "silent"];

/** A mistake in the environment must not keep every room from being made, so it is only logged. */
function newLogger(given = ""): Logger {
  const level = given.trim().toLowerCase() || "info";
  if (LEVELS.includes(level)) return pino({ name: "doover", level });
  const logger = pino({ name: "doover" });
  logger.warn(
    `DOOVER_LOG_LEVEL cannot be ${JSON.stringify(given)}, so "info" is used. The levels are ${LEVELS.join(", ")}.`,
  );
  return logger;
}

export function defaultLogger(): Logger {
  return (processLogger ??= newLogger(process.env.DOOVER_LOG_LEVEL));
}

/** Logs and listeners. Neither can throw into the match (C9). */
export class Reporter implements Log {
  private readonly events = new Emitter<Events>((cause, name) => {
    const message = `A "${name}" listener threw: ${messageOf(cause)}`;
    const error = new DoOverError("listener_failed", message, { cause });
    if (name === "error") this.log("error", { err: error }, message);
    else this.fault(error);
  });

  constructor(public logger: Logger) {}

  on<Name extends keyof Events>(
    name: Name,
    listener: (payload: Events[Name]) => unknown,
  ): () => void {
    if (!NAMES.includes(name)) {
      const hint = nearest(String(name), NAMES).map((near) => `Did you mean "${near}"?`)[0];
      throw new DoOverError(
        "bad_argument",
        `There is no event "${name}". ${hint ?? `Events: ${NAMES.join(", ")}.`}`,
      );
    }
    return this.events.on(name, listener);
  }

  emit<Name extends keyof Events>(name: Name, payload: Events[Name]): void {
    onWallClock(() => this.events.emit(name, payload));
  }

  log(level: "debug" | "info" | "warn" | "error", details: object, message: string): void {
    try {
      onWallClock(() => this.logger[level](details, message));
    } catch {
      // There is nowhere left to report a broken logger.
    }
  }

  /** Logs a failure, emits it as `error` and so shows it to the host. */
  fault(cause: unknown, level: "warn" | "error" = "error"): void {
    const error = asDoOverError(cause, "internal", "DoOver failed");
    this.log(
      level,
      level === "error" ? { code: error.code, err: error } : { code: error.code },
      error.message,
    );
    this.emit("error", error);
  }
}
