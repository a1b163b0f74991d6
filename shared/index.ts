export { DoOverError, type ErrorCode } from "./errors.js";
export type { Marker } from "./protocol.js";
export type { Take, TapeInfo } from "./tape/info.js";
export type { TapeSource } from "./tape/sources.js";
export { openTape, type Tape } from "./tape/tape.js";
export type { Change } from "./world/diff.js";
