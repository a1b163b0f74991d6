import { DoOverError } from "../../shared/errors.js";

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

/** A bundler may give a CommonJS package as `default`, and one that is not installed as an empty module. */
function roomOf(sdk: object): SdkRoomClass | undefined {
  const { Room, default: whole } = sdk as {
    Room?: SdkRoomClass;
    default?: { Room?: SdkRoomClass };
  };
  return Room ?? whole?.Room;
}

/** A project has only one of the two. Bundlers let an import that is inside `try` be missing. */
export async function installedRoomClass(): Promise<SdkRoomClass> {
  const failures: unknown[] = [];
  let Room: SdkRoomClass | undefined;
  try {
    Room = roomOf(await import("@colyseus/sdk"));
  } catch (error) {
    failures.push(error);
  }
  try {
    // @ts-expect-error: this is the SDK's name up to Colyseus 0.16, and it is not installed here.
    Room ??= roomOf(await import("colyseus.js"));
  } catch (error) {
    failures.push(error);
  }
  if (Room) return Room;
  const message =
    "watchTape could not load @colyseus/sdk or colyseus.js. Install one, or give its Room class: watchTape(source, { Room }).";
  throw new DoOverError("unsupported", message, { cause: failures });
}
