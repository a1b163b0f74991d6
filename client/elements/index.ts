import "./bar.js";
import "./console.js";
import "./viewer.js";

export type { DoOverBar } from "./bar.js";
export type { BarNames, BarWords } from "./bar/words.js";
export type { DoOverConsole } from "./console.js";
export type { DoOverViewer } from "./viewer.js";
export type { ViewerRenderer } from "./viewer/renderer.js";
