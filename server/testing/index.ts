import "../platform.js";

export { InputRecorder } from "../input-recorder/recorder.js";
export { InputRecording } from "../input-recorder/recording.js";
export type { Simulation } from "../input-recorder/simulation.js";
export { checkDeterminism, replayRoom } from "./replay-room.js";
export type { DeterminismOptions, DeterminismReport } from "./replay-room.js";
export { replay, type ReplayTestOptions } from "./replay-test.js";
export type { Divergence, Replay, ReplayOptions, ReplayResult } from "../replay/tape/types.js";
export { storeContract } from "./store-contract.js";
export type { Drive, DrivenClient, VerifyOptions, VerifyReport } from "../replay/verify/types.js";
export { verifyRewind } from "./verify.js";
