import type { Api } from "./api.js";
import type { Look } from "./look.js";

/** A match, and perhaps a moment of it. With both `room` and `tape`, the tape stands in once the take is over. */
export interface Place {
  room?: string;
  tape?: string;
  take?: number;
  tick?: number;
}

/** What the console's parts share. */
export interface Context {
  readonly api: Api;
  readonly look: Look;
  nameOf(identity: string): string;
  open(place: Place): void;
}

/** The match that is open, live or finished, as the layout takes it. */
export interface OpenMatch {
  readonly title: HTMLElement;
  /** What can be done about it. */
  readonly actions: HTMLElement;
  readonly facts: HTMLElement;
  readonly log: HTMLElement;
  /** Where a link to it leads, apart from the tick. */
  readonly place: Place;
  /** The look has moved. */
  refresh(): void;
  close(): void;
}
