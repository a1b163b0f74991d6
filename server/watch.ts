import "./platform.js";

export * from "../client/watch/index.js";
