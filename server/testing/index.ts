import "../platform.js";

export { InputRecorder } from "./inputs/recorder.js";
export { InputRecording } from "./inputs/recording.js";
export type { Simulation } from "./inputs/simulation.js";
export { checkDeterminism, replayRoom } from "./replay-room.js";
export type { DeterminismOptions, DeterminismReport } from "./replay-room.js";
export { replay, type ReplayTestOptions } from "./replay-test.js";
export type { Divergence, Replay, ReplayOptions, ReplayResult } from "./replay-types.js";
export { storeContract } from "./store-contract.js";
export type { Drive, DrivenClient, VerifyOptions, VerifyReport } from "./verify-types.js";
export { verifyRewind } from "./verify.js";
