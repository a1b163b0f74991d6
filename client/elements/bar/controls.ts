import { limits } from "../../../shared/limits.js";
import { make, quote, type ControlFactory } from "./control-factory.js";
import { reachableMarkers } from "./track.js";
import { FROZEN, type View } from "./view.js";

const ICONS = {
  previousMarker: "M4.5 4 8 8l-3.5 4L1 8zM15 4v8L9.5 8z",
  nextMarker: "M11.5 4 15 8l-3.5 4L8 8zM1 4v8l5.5-4z",
  back: "M8 3v10L1 8zM15 3v10L8 8z",
  stepBack: "M9 3v10L2 8zM11 3h2v10h-2z",
  stepForward: "M7 3v10l7-5zM3 3h2v10H3z",
  play: "M4 2v12l10-6z",
  halt: "M3 2h4v12H3zM9 2h4v12H9z",
};
const SPEEDS = [0.25, 0.5, 1, 2, 4];

const pastStart = (view: View): boolean => view.tick > view.status.oldestTick;
const beforeHead = (view: View): boolean => view.tick < view.status.headTick;
const countingDown = (view: View): boolean => typeof view.status.resumeInMs === "number";

function markerJump(factory: ControlFactory, word: "previousMarker" | "nextMarker"): HTMLElement {
  const way = word === "nextMarker" ? 1 : -1;
  const distance = (view: View): number =>
    reachableMarkers(view.status)
      .map(({ tick }) => (tick - view.tick) * way)
      .reduce((least, ticks) => (ticks > 0 ? Math.min(least, ticks) : least), Infinity);
  return factory.button({
    word,
    icon: ICONS[word],
    shown: (view) => view.offers("seek", ...FROZEN),
    enabled: (view) => view.is(...FROZEN) && distance(view) < Infinity,
    press: (view) => factory.actions.seeker.seek(view.tick + way * distance(view)),
  });
}

function speedMenu(factory: ControlFactory): HTMLElement {
  const node = factory.select("speed", ({ status }) =>
    [...new Set([...SPEEDS, status.speed])].sort((a, b) => a - b).map((n) => [`${n}`, `${n}×`]),
  );
  let asking = 0;
  factory.bind((view) => {
    const speed = String(view.status.speed);
    if (asking === 0 && node.value !== speed) node.value = speed;
    node.disabled = view.is("paused");
  });
  factory.listen(node, "change", async () => {
    asking++;
    await factory.actions.run(`speed ${node.value}`);
    asking--;
    factory.actions.render();
  });
  return factory.when((view) => view.offers("speed", ...FROZEN), node);
}

/** Moving about. These stay put from paused to scrubbing, so that nothing shifts under a drag. */
export function transport(factory: ControlFactory): HTMLElement {
  const mover = (word: "back" | "stepBack" | "stepForward", press: string): HTMLElement =>
    factory.button({
      word,
      icon: ICONS[word],
      shown: (view) => view.offers(word === "back" ? "back" : "step", ...FROZEN),
      enabled: word === "stepForward" ? beforeHead : pastStart,
      press,
    });
  return factory.group(
    "transport",
    markerJump(factory, "previousMarker"),
    mover("back", "back 5"),
    mover("stepBack", "step -1"),
    factory.button({
      word: ({ status }) => (status.playing ? "halt" : "play"),
      icon: ({ status }) => (status.playing ? ICONS.halt : ICONS.play),
      shown: (view) => view.offers(view.status.playing ? "pause" : "play", ...FROZEN),
      enabled: (view) => view.status.playing || beforeHead(view),
      press: ({ status }) => factory.actions.run(status.playing ? "pause" : "play"),
    }),
    mover("stepForward", "step 1"),
    markerJump(factory, "nextMarker"),
    speedMenu(factory),
  );
}

export function marking(factory: ControlFactory): HTMLElement {
  const field = factory.field("markLabel", limits.labelLength, () => button);
  const button = factory.button({
    word: "mark",
    shown: (view) => view.offers("mark", "recording", "paused", "scrubbing"),
    async press({ status, say }) {
      const typed = field.hidden ? "" : field.value.trim();
      const label = typed || say("markDefault", { count: status.markers.length + 1 });
      if (await factory.actions.run(`mark ${quote(label)}`, say("marked", { label })))
        field.value = "";
    },
  });
  factory.when((view) => view.offers("mark", "paused", "scrubbing"), field);
  return factory.group("marking", field, button);
}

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
      word: "stop",
      look: "quiet",
      shown: (view) => view.offers("stop", "paused"),
      // It appears where Cancel was, so it would get the second half of a double click.
      press: (_view, { detail }) => detail < 2 && factory.actions.run("stop"),
    }),
    factory.button({
      word: "pause",
      look: "home",
      shown: (view) => view.offers("pause", countingDown(view) ? "paused" : "recording"),
      press: "pause",
    }),
    factory.button({
      word: (view) => (view.is("reviewing") ? "cancelReview" : "cancel"),
      shown: (view) => view.offers("cancel", "scrubbing", "reviewing"),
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
      shown: (view) => view.offers("resume", "paused") && !countingDown(view),
      press: "resume",
    }),
  );
}

export function saveQuestion(factory: ControlFactory): HTMLElement {
  const maySave = (view: View): boolean => view.offers("save", "ended");
  const field = factory.field("tapeName", limits.labelLength, () => save);
  const save = factory.button({
    word: "save",
    look: "primary home",
    shown: maySave,
    async press({ say }) {
      const name = field.value.trim();
      const command = name ? `save ${quote(name)}` : "save";
      if (await factory.actions.run(command, say("saved"))) field.value = "";
    },
  });
  const discard = factory.button({
    word: "discard",
    shown: (view) => view.offers("discard", "ended"),
    press: "discard",
  });
  const question = factory.text("grow", (view) => view.say("keepTape"));
  const answers = make("div", "answers", factory.when(maySave, field), discard, save);
  return factory.when(() => !save.hidden || !discard.hidden, make("div", "row", question, answers));
}
