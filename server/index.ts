import "./platform.js";

export { DoOverError, type ErrorCode } from "../shared/errors.js";
export type { Command, Marker, Status, TapeSummary } from "../shared/protocol.js";
export { Recording, type RecordingOptions } from "./control/recording.js";
export type { Slice } from "./graph/slices.js";
export { tapeRoutes, type TapeAccess, type TapeRoutesOptions } from "./http/tape-routes.js";
export type { MatchTimer } from "./match/timer.js";
export { FileTapeStore } from "./stores/file.js";
export { MemoryTapeStore } from "./stores/memory.js";
export { S3TapeStore } from "./stores/s3.js";
export type { TapeSink, TapeStore } from "./stores/store.js";
