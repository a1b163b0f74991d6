import type { LiveStatus } from "../../../shared/protocol.js";
import { formatTime } from "../../../shared/time.js";
import { make, setText, type ControlFactory } from "./control-factory.js";
import { markerLabel } from "./markers.js";
import { FROZEN, type View } from "./view.js";
import { fill } from "./words.js";

const DO_OVER_NEWS_MS = 8000;

function clock(view: View): string | false {
  if (view.is("recording")) return formatTime(view.timeMs).slice(0, -2);
  return view.is(...FROZEN) && formatTime(view.timeMs);
}

const mayRedo = (view: View): boolean => view.offers("redo", "paused") && Boolean(view.status.redo);

function behind(view: View): string | false {
  if (!view.is("paused", "scrubbing") || mayRedo(view)) return false;
  if (view.tick === view.status.headTick) return view.say("latest");
  const seconds = (view.status.headTimeMs - view.timeMs) / 1000;
  return view.say("behind", { seconds: seconds.toFixed(seconds < 1 ? 2 : 1) });
}

function resumesIn(view: View): string | false {
  const ms = view.status.resumeInMs;
  // It stays at 1 until the server says that play is on.
  return typeof ms === "number" && String(Math.max(1, view.secondsLeft(ms)));
}

function badge({ status, say }: View): string | false {
  if (status.live?.following) return say("live");
  return status.state !== "idle" && say(status.referee === undefined ? status.state : "referee");
}

/** What a spectator should know of the live match. A do-over is news until some of it has been played. */
function liveNews(
  { status, say }: View,
  { doOver, paused, delaySeconds }: LiveStatus,
): string | false {
  if (doOver && status.headTimeMs < doOver.timeMs + DO_OVER_NEWS_MS)
    return say("doneOver", { time: formatTime(doOver.timeMs) });
  return paused ? say("matchPaused") : delaySeconds > 0 && say("delay", { seconds: delaySeconds });
}

function who(view: View): string | false {
  const { status, is, by } = view;
  if (status.live) return liveNews(view, status.live);
  const identity = status.referee ?? (is("paused", "scrubbing") ? status.pausedBy : null);
  return identity !== null && by(identity);
}

function warningText({ status, words }: View): string {
  const lines = (status.warnings ?? []).map(({ code, message, path = "" }) =>
    fill(words[`warning.${code}`] ?? "{message}", { message, path }),
  );
  return lines.join("\n");
}

/** What a commit would not put back. The server sends it only to those who may commit. */
export function warnings(factory: ControlFactory): HTMLElement {
  const title = factory.text("lead", (view) => warningText(view) && view.say("warnings"));
  const node = factory.group("warnings", title, factory.text("", warningText));
  // A long list scrolls, also by keyboard.
  node.tabIndex = 0;
  return node;
}

/** The state, who paused, and the position out of the total. */
export function heading(factory: ControlFactory): HTMLElement {
  const state = factory.group(
    "state",
    factory.text("badge", badge),
    factory.text("who", who),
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

/** Under the track: the nearest marker, the take, and how far back the position is or where `redo` leads. */
export function caption(factory: ControlFactory): HTMLElement {
  const node = make(
    "div",
    "caption",
    markerLabel(factory),
    factory.text(
      "take",
      ({ status, say }) => status.take > 1 && say("take", { take: status.take }),
    ),
    factory.text("behind", behind),
    factory.button({
      word: "redo",
      values: ({ status }) => ({ time: formatTime(status.redo?.timeMs ?? 0) }),
      look: "redo",
      shown: mayRedo,
      press: "redo",
    }),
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
      badge(view),
      who(view),
      status.vote &&
        say("proposal", { time: formatTime(status.vote.timeMs), by: by(status.vote.by) }),
      view.offers("save", "ended") && say("keepTape"),
      warningText(view) && `${say("warnings")} ${warningText(view)}`,
    ];
    setText(node, count ? `${say("resumingIn")} ${count}` : parts.filter(Boolean).join(" "));
  });
  return node;
}
