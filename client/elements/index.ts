import "./bar.js";

export type { DoOverBar } from "./bar.js";
export type { BarNames, BarWords } from "./bar/words.js";
