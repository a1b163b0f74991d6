import type { ControlFactory } from "./control-factory.js";
import { countingDown } from "./view.js";

/** Changing the state. A `home` control takes the focus when the one that had it goes away. */
export function decisions(factory: ControlFactory): HTMLElement {
  return factory.group(
    "decisions",
    factory.button({
      word: "arm",
      look: "home",
      shown: (view) => view.offers("arm", "idle"),
      press: "arm",
    }),
    factory.button({
      word: "undo",
      shown: (view) => view.offers("undo", "recording") && Boolean(view.status.moves),
      enabled: ({ status }) => status.moves?.previousTick !== null,
      press: "undo",
    }),
    factory.button({
      word: "pause",
      look: "home",
      shown: (view) => view.offers("pause", countingDown(view.status) ? "paused" : "recording"),
      press: "pause",
    }),
    factory.button({
      word: (view) =>
        view.status.live ? "goLive" : view.is("reviewing") ? "cancelReview" : "cancel",
      shown: (view) => view.offers("cancel", "scrubbing", "reviewing"),
      enabled: ({ status }) => !status.live?.following,
      press: "cancel",
    }),
    factory.button({
      word: (view) => (view.is("reviewing") ? "commitReview" : "commit"),
      look: "primary",
      shown: (view) => view.offers("commit", "scrubbing", "reviewing"),
      enabled: ({ status, tick }) => tick >= (status.barrier?.tick ?? 0),
      press: "commit",
    }),
    factory.button({
      word: "resume",
      look: "primary home",
      shown: (view) => view.offers("resume", "paused") && !countingDown(view.status),
      press: "resume",
    }),
  );
}
