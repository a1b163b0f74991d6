import { ViewGrants } from "./v5/view-grants.js";

/** Keeps one room's Schema state and views in step with its restores. */
export class StateSync extends ViewGrants {}
