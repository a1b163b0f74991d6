import { DoOverError, messageOf } from "../../shared/errors.js";

/** What `watchTape` uses of the `Room` of `@colyseus/sdk` or `colyseus.js`. */
export interface SdkRoom {
  roomId: string;
  sessionId: string;
  readonly state: object | undefined;
  connection: object;
  onLeave: { invoke(code: number): void };
  onMessageCallback(event: { data: Uint8Array }): void;
}

export type SdkRoomClass = new (name: string, rootSchema?: unknown) => SdkRoom;

/** Bundlers let an import that is inside `try` be missing. */
export async function installedRoomClass(): Promise<SdkRoomClass> {
  let cause: unknown;
  try {
    return (await import("@colyseus/sdk")).Room as unknown as SdkRoomClass;
  } catch (error) {
    cause = error;
  }
  try {
    // @ts-expect-error: this is the SDK's name up to Colyseus 0.16, and a project has only one of the two.
    return (await import("colyseus.js")).Room;
  } catch {
    const message = `watchTape needs @colyseus/sdk or colyseus.js. Install one, or give its Room class: watchTape(source, { Room }). ${messageOf(cause)}`;
    throw new DoOverError("unsupported", message, { cause });
  }
}
