import { formatTime } from "../../../shared/time.js";
import { make, quote, setAttribute, type ControlFactory } from "./control-factory.js";
import { reachableMarkers } from "./track.js";
import { FROZEN, type View } from "./view.js";

const SECONDS_BACK = [5, 10, 30];
const MARKERS_OFFERED = 8;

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

function proposals({ status, is, say }: View): [string, string][] {
  const choices: [string, string][] = is("scrubbing") ? [["propose", say("proposeShown")]] : [];
  for (const seconds of SECONDS_BACK)
    choices.push([`propose ${seconds}`, say("behind", { seconds })]);
  // A label means the latest marker that has it, so each is offered once.
  const labelled = new Map<string, string>();
  for (const { label, tick, timeMs } of reachableMarkers(status).reverse()) {
    if (labelled.size === MARKERS_OFFERED || tick < (status.barrier?.tick ?? 0)) break;
    const command = `propose ${quote(label)}`;
    if (!labelled.has(command)) labelled.set(command, `${label} · ${formatTime(timeMs)}`);
  }
  return [...choices, ...labelled];
}

/** A button, and the row that it opens, for putting a do-over to the vote. */
export function proposing(factory: ControlFactory): { opener: HTMLElement; row: HTMLElement } {
  let open = false;
  const offered = (view: View): boolean =>
    view.offers("propose", "recording", "paused", "scrubbing") && !view.status.vote;
  const opener = factory.button({
    word: "doOver",
    shown: offered,
    press() {
      open = !open;
      factory.actions.render();
    },
  });
  factory.bind((view) => {
    open &&= offered(view);
    setAttribute(opener, "aria-expanded", open);
  });
  const menu = factory.select("proposeFrom", (view) => (open ? proposals(view) : []));
  const send = factory.button({
    word: "propose",
    look: "primary",
    shown: offered,
    press: () => factory.actions.run(menu.value),
  });
  const label = factory.text("grow", (view) => view.say("proposeFrom"));
  const row = make("div", "row", label, make("div", "answers", menu, send));
  return { opener, row: factory.when(() => open, row) };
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
