import { limits } from "../../../shared/limits.js";
import { make, quote, type Kit } from "./control-factory.js";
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

function markerJump(kit: Kit, word: "previousMarker" | "nextMarker"): HTMLElement {
  const way = word === "nextMarker" ? 1 : -1;
  const distance = (view: View): number =>
    reachableMarkers(view.status)
      .map(({ tick }) => (tick - view.tick) * way)
      .reduce((least, ticks) => (ticks > 0 ? Math.min(least, ticks) : least), Infinity);
  return kit.button({
    word,
    icon: ICONS[word],
    shown: (view) => view.offers("seek", ...FROZEN),
    enabled: (view) => view.is(...FROZEN) && distance(view) < Infinity,
    press: (view) => kit.actions.seeker.seek(view.tick + way * distance(view)),
  });
}

function speedMenu(kit: Kit): HTMLElement {
  const node = kit.select("speed", ({ status }) =>
    [...new Set([...SPEEDS, status.speed])].sort((a, b) => a - b).map((n) => [`${n}`, `${n}×`]),
  );
  let asking = 0;
  kit.bind((view) => {
    const speed = String(view.status.speed);
    if (asking === 0 && node.value !== speed) node.value = speed;
    node.disabled = view.is("paused");
  });
  kit.listen(node, "change", async () => {
    asking++;
    await kit.actions.run(`speed ${node.value}`);
    asking--;
    kit.actions.render();
  });
  return kit.when((view) => view.offers("speed", ...FROZEN), node);
}

/** Moving about. These stay put from paused to scrubbing, so that nothing shifts under a drag. */
export function transport(kit: Kit): HTMLElement {
  const mover = (word: "back" | "stepBack" | "stepForward", press: string): HTMLElement =>
    kit.button({
      word,
      icon: ICONS[word],
      shown: (view) => view.offers(word === "back" ? "back" : "step", ...FROZEN),
      enabled: word === "stepForward" ? beforeHead : pastStart,
      press,
    });
  return kit.group(
    "transport",
    markerJump(kit, "previousMarker"),
    mover("back", "back 5"),
    mover("stepBack", "step -1"),
    kit.button({
      word: ({ status }) => (status.playing ? "halt" : "play"),
      icon: ({ status }) => (status.playing ? ICONS.halt : ICONS.play),
      shown: (view) => view.offers(view.status.playing ? "pause" : "play", ...FROZEN),
      enabled: (view) => view.status.playing || beforeHead(view),
      press: ({ status }) => kit.actions.run(status.playing ? "pause" : "play"),
    }),
    mover("stepForward", "step 1"),
    markerJump(kit, "nextMarker"),
    speedMenu(kit),
  );
}

export function marking(kit: Kit): HTMLElement {
  const field = kit.field("markLabel", limits.labelLength, () => button);
  const button = kit.button({
    word: "mark",
    shown: (view) => view.offers("mark", "recording", "paused", "scrubbing"),
    async press({ status, say }) {
      const typed = field.hidden ? "" : field.value.trim();
      const label = typed || say("markDefault", { count: status.markers.length + 1 });
      if (await kit.actions.run(`mark ${quote(label)}`, say("marked", { label }))) field.value = "";
    },
  });
  kit.when((view) => view.offers("mark", "paused", "scrubbing"), field);
  return kit.group("marking", field, button);
}

/** Changing the state. A `home` control takes the focus when the one that had it goes away. */
export function decisions(kit: Kit): HTMLElement {
  return kit.group(
    "decisions",
    kit.button({
      word: "arm",
      look: "home",
      shown: (view) => view.offers("arm", "idle"),
      press: "arm",
    }),
    kit.button({
      word: "stop",
      look: "quiet",
      shown: (view) => view.offers("stop", "paused"),
      // It appears where Cancel was, so it would get the second half of a double click.
      press: (_view, { detail }) => detail < 2 && kit.actions.run("stop"),
    }),
    kit.button({
      word: "pause",
      look: "home",
      shown: (view) => view.offers("pause", countingDown(view) ? "paused" : "recording"),
      press: "pause",
    }),
    kit.button({
      word: (view) => (view.is("reviewing") ? "cancelReview" : "cancel"),
      shown: (view) => view.offers("cancel", "scrubbing", "reviewing"),
      press: "cancel",
    }),
    kit.button({
      word: (view) => (view.is("reviewing") ? "commitReview" : "commit"),
      look: "primary",
      shown: (view) => view.offers("commit", "scrubbing", "reviewing"),
      enabled: ({ status, tick }) => tick >= (status.barrier?.tick ?? 0),
      press: "commit",
    }),
    kit.button({
      word: "resume",
      look: "primary home",
      shown: (view) => view.offers("resume", "paused") && !countingDown(view),
      press: "resume",
    }),
  );
}

export function saveQuestion(kit: Kit): HTMLElement {
  const maySave = (view: View): boolean => view.offers("save", "ended");
  const field = kit.field("tapeName", limits.labelLength, () => save);
  const save = kit.button({
    word: "save",
    look: "primary home",
    shown: maySave,
    async press({ say }) {
      const name = field.value.trim();
      const command = name ? `save ${quote(name)}` : "save";
      if (await kit.actions.run(command, say("saved"))) field.value = "";
    },
  });
  const discard = kit.button({
    word: "discard",
    shown: (view) => view.offers("discard", "ended"),
    press: "discard",
  });
  const question = kit.text("grow", (view) => view.say("keepTape"));
  const answers = make("div", "answers", kit.when(maySave, field), discard, save);
  return kit.when(() => !save.hidden || !discard.hidden, make("div", "row", question, answers));
}
