import { formatTime } from "../../../shared/time.js";
import { make, setAttribute, type ControlFactory } from "./control-factory.js";
import { FROZEN } from "./view.js";

/** The rules in force: the barrier, when the pause ends, and how many are left. */
export function rules(factory: ControlFactory): HTMLElement {
  return factory.group(
    "rules",
    factory.text("barrier", ({ status: { barrier }, is, say }) => {
      return barrier && is(...FROZEN) && say("barrier", { label: barrier.label });
    }),
    factory.text("", ({ status: { pauseEndsInMs: ms }, say, secondsLeft }) => {
      return typeof ms === "number" && say("pauseEndsIn", { seconds: secondsLeft(ms) });
    }),
    factory.text("", ({ remote: { pausesLeft: count }, is, say }) => {
      const live = is("recording", "paused", "scrubbing");
      return live && typeof count === "number" && say("pausesLeft", { count });
    }),
  );
}

export function voting(factory: ControlFactory): HTMLElement {
  const ballot = (word: "yes" | "no"): HTMLElement => {
    const node = factory.button({
      word,
      shown: ({ remote }) => remote.can("vote"),
      press: `vote ${word}`,
    });
    factory.bind(({ status, remote }) => {
      setAttribute(node, "aria-pressed", status.vote?.[word].includes(remote.you) ?? false);
    });
    return node;
  };
  const question = factory.text("lead", ({ status: { vote }, say, by }) => {
    return vote && say("proposal", { time: formatTime(vote.timeMs), by: by(vote.by) });
  });
  const tally = factory.text("detail", ({ status: { vote }, say, secondsLeft }) => {
    if (!vote) return false;
    const count = say("tally", { yes: vote.yes.length, no: vote.no.length, needed: vote.needed });
    return `${count} · ${say("secondsLeft", { seconds: secondsLeft(vote.endsInMs) })}`;
  });
  const row = make(
    "div",
    "row",
    make("div", "grow", question, tally),
    factory.group("answers", ballot("no"), ballot("yes")),
  );
  return factory.when(({ status }) => status.vote, row);
}

export function readiness(factory: ControlFactory): HTMLElement {
  const count = factory.text("lead", ({ status: { ready: sides }, say }) => {
    if (!sides) return false;
    const total = sides.ready.length + sides.waiting.length;
    return say("readyCount", { count: sides.ready.length, total });
  });
  const waiting = factory.text("detail", ({ status, say, nameOf }) => {
    const names = status.ready?.waiting.map(nameOf).join(", ");
    return names && say("waitingFor", { names });
  });
  const button = factory.button({
    word: "ready",
    look: "primary home",
    shown: (view) => view.offers("ready", "paused"),
    enabled: ({ status, remote }) => !status.ready?.ready.includes(remote.you),
    press: "ready",
  });
  const row = make("div", "row", make("div", "grow", count, waiting), button);
  return factory.when(({ status }) => status.ready, row);
}
