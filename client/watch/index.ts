export { DoOverError, type ErrorCode } from "../../shared/errors.js";
export type { TapeSource } from "../../shared/tape/sources.js";
export { watchTape, type WatchOptions, type WatchedRoom } from "./watch-tape.js";
