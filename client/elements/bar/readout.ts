import { formatTime } from "../../../shared/time.js";
import { make, setText, type ControlFactory } from "./control-factory.js";
import { FROZEN, type View } from "./view.js";

function clock(view: View): string | false {
  if (view.is("recording")) return formatTime(view.timeMs).slice(0, -2);
  return view.is(...FROZEN) && formatTime(view.timeMs);
}

function behind(view: View): string | false {
  if (!view.is("paused", "scrubbing")) return false;
  if (view.tick === view.status.headTick) return view.say("latest");
  const seconds = (view.status.headTimeMs - view.timeMs) / 1000;
  return view.say("behind", { seconds: seconds.toFixed(seconds < 1 ? 2 : 1) });
}

function resumesIn(view: View): string | false {
  const ms = view.status.resumeInMs;
  // It stays at 1 until the server says that play is on.
  return typeof ms === "number" && String(Math.max(1, view.secondsLeft(ms)));
}

/** The state, who paused, and the position out of the total. */
export function heading(factory: ControlFactory): HTMLElement {
  const state = factory.group(
    "state",
    factory.text("badge", ({ status, say }) => status.state !== "idle" && say(status.state)),
    factory.text("who", ({ status, is, by }) => {
      const identity = is("paused", "scrubbing") ? status.pausedBy : null;
      return identity !== null && by(identity);
    }),
    factory.text("loading", ({ status, say }) => status.loading && say("loading")),
  );
  const time = factory.group(
    "time",
    factory.text("now", clock),
    factory.text(
      "total",
      ({ status, is }) => is(...FROZEN) && ` / ${formatTime(status.headTimeMs)}`,
    ),
  );
  return factory.group("heading", state, time);
}

/** Under the track: the nearest marker, the take, and how far back the position is. */
export function caption(factory: ControlFactory): HTMLElement {
  const node = make(
    "div",
    "caption",
    factory.text("marker", ({ status }) => status.nearestMarker),
    factory.text(
      "take",
      ({ status, say }) => status.take > 1 && say("take", { take: status.take }),
    ),
    factory.text("behind", behind),
  );
  return factory.when((view) => view.is(...FROZEN), node);
}

export function countdown(factory: ControlFactory): HTMLElement {
  const label = factory.text("", (view) => view.say("resumingIn"));
  return factory.when(resumesIn, make("div", "countdown", label, factory.text("count", resumesIn)));
}

/** What a screen reader says unasked: changes of state, but never the running position. */
export function announcer(factory: ControlFactory): HTMLElement {
  const node = make("div", "unseen");
  node.setAttribute("role", "status");
  factory.bind((view) => {
    const { status, say, by } = view;
    const count = resumesIn(view);
    const parts = [
      status.state !== "idle" && say(status.state),
      view.is("paused", "scrubbing") && status.pausedBy !== null && by(status.pausedBy),
      status.vote &&
        say("proposal", { time: formatTime(status.vote.timeMs), by: by(status.vote.by) }),
      view.offers("save", "ended") && say("keepTape"),
    ];
    setText(node, count ? `${say("resumingIn")} ${count}` : parts.filter(Boolean).join(" "));
  });
  return node;
}
