import { formatTime } from "../../../shared/time.js";
import { make, setText, type Kit } from "./control-factory.js";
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
  // It holds at 1 until the server says that play is on.
  return typeof ms === "number" && String(Math.max(1, view.secondsLeft(ms)));
}

/** The state, who paused, and the position out of the total. */
export function heading(kit: Kit): HTMLElement {
  const state = kit.group(
    "state",
    kit.text("badge", ({ status, say }) => status.state !== "idle" && say(status.state)),
    kit.text("who", ({ status, is, by }) => {
      const identity = is("paused", "scrubbing") ? status.pausedBy : null;
      return identity !== null && by(identity);
    }),
    kit.text("loading", ({ status, say }) => status.loading && say("loading")),
  );
  const time = kit.group(
    "time",
    kit.text("now", clock),
    kit.text("total", ({ status, is }) => is(...FROZEN) && ` / ${formatTime(status.headTimeMs)}`),
  );
  return kit.group("heading", state, time);
}

/** Under the track: the nearest marker, the take, and how far back the position is. */
export function caption(kit: Kit): HTMLElement {
  const node = make(
    "div",
    "caption",
    kit.text("marker", ({ status }) => status.nearestMarker),
    kit.text("take", ({ status, say }) => status.take > 1 && say("take", { take: status.take })),
    kit.text("behind", behind),
  );
  return kit.when((view) => view.is(...FROZEN), node);
}

export function countdown(kit: Kit): HTMLElement {
  const label = kit.text("", (view) => view.say("resumingIn"));
  return kit.when(resumesIn, make("div", "countdown", label, kit.text("count", resumesIn)));
}

/** What a screen reader says unasked: changes of state, but never the running position. */
export function announcer(kit: Kit): HTMLElement {
  const node = make("div", "unseen");
  node.setAttribute("role", "status");
  kit.bind((view) => {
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
