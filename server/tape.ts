import "./platform.js";

export * from "../shared/index.js";
