// What the manual's examples take for granted: things from an earlier example, or from the reader's game.

declare const DoOver: typeof import("doover/colyseus").DoOver;
declare const FileTapeStore: typeof import("doover").FileTapeStore;
declare const S3TapeStore: typeof import("doover").S3TapeStore;
declare const roles: typeof import("doover").roles;
declare const test: typeof import("vitest").test;
declare const expect: typeof import("vitest").expect;
type TapeSummary = import("doover").TapeSummary;

declare const doover: import("doover/colyseus").DoOver;
declare const store: import("doover").TapeStore;
declare const room: import("@colyseus/sdk").Room;
declare const remote: ReturnType<typeof import("doover/client").connect>;
declare const bar: HTMLElementTagNameMap["doover-bar"];
declare const app: import("express").Express;

declare const url: string, tapeId: string, timeMs: number, tick: number, distance: number;
declare const car: { x: number; y: number };
declare const rival: import("doover/tape").Ghost;
declare const MyStore: new () => import("doover").TapeStore;
interface PitchState {
  ball: { x: number; y: number };
}

declare function userOf(request: unknown): Promise<{ id: string; admin: boolean } | undefined>;
declare function refereeWithToken(header?: string): Promise<{ name: string } | undefined>;
declare const sendWelcome: Anything, WEAPONS: Anything, MAPS: Anything;
declare const draw: Anything, drawCar: Anything, heldKeys: Anything;
declare const removeSprite: Anything,
  explode: Anything,
  clearEffects: Anything,
  showResult: Anything;
declare const saveResults: Anything, chargeBuyIn: Anything, payOut: Anything;
type Anything = (...args: unknown[]) => unknown;

declare const Ring: new () => import("@colyseus/core").Room<{ state: { radius: number } }> &
  Record<"buildRing" | "placeWrestlers" | "clearRing" | "isOutside", Anything>;
declare const Arena: new () => import("@colyseus/core").Room<{ state: { score: number } }>;
declare const sim: Parameters<import("doover/testing").InputRecorder["begin"]>[0];
declare const db: { coins(id: string): Promise<number> }, id: string;
declare const victim: import("@colyseus/core").Client;
