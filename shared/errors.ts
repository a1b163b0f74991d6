/** Why something was refused or failed. Codes are stable; docs/reference.md explains each. */
export type ErrorCode =
  // Commands
  | "unknown_command"
  | "bad_argument"
  | "too_long"
  | "unauthorized"
  | "wrong_state"
  | "stale"
  | "no_marker"
  | "barrier"
  | "quota"
  | "rate_limited"
  | "frozen"
  | "timeout"
  | "disconnected"
  | "no_room"
  // Worlds
  | "bad_option"
  | "limit"
  | "unsupported"
  | "capture_failed"
  | "restore_failed"
  | "not_rewound"
  | "cannot_rebuild"
  | "listener_failed"
  | "no_path"
  // Tapes and stores
  | "not_a_tape"
  | "newer_format"
  | "damaged"
  | "no_tick"
  | "no_tape"
  | "tape_exists"
  | "wrong_tape"
  | "store_failed"
  | "internal";

/** Every error that DoOver throws or rejects with. */
export class DoOverError extends Error {
  override readonly name = "DoOverError";
  /** A stable string to branch on. */
  readonly code: ErrorCode;
  /** For a damaged file: the byte at which reading failed. */
  readonly offset: number | undefined;

  constructor(
    code: ErrorCode,
    message: string,
    details: { cause?: unknown; offset?: number } = {},
  ) {
    super(message, "cause" in details ? { cause: details.cause } : undefined);
    this.code = code;
    this.offset = details.offset;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Passes a DoOverError through, and wraps anything else as `code`, saying what was being done. */
export function asDoOverError(error: unknown, code: ErrorCode, doing: string): DoOverError {
  if (error instanceof DoOverError) return error;
  return new DoOverError(code, `${doing}: ${messageOf(error)}`, { cause: error });
}
