import { extractGhosts, findPositions, type Ghost, type GhostPlayer, type Take } from "doover/tape";
import { messageOf } from "../../../shared/errors.js";
import { formatTime } from "../../../shared/time.js";
import { button, iconButton, make, named, setText, withAttributes } from "./dom.js";
import type { ViewerModel } from "./model.js";
import { colourOf } from "./painter.js";
import { CROSS } from "./plot.js";
import type { Panel } from "./tabs.js";
import { clip } from "./values.js";

const MOST_FROM_A_TAKE = 12;
const HINT =
  "A ghost keeps match time. Drop a ghost's file here, or lay a discarded take over this one: " +
  "the thing you follow, or else what moved for longest.";

/** Those that moved and lasted, which leaves out walls and bullets. */
function principals(ghosts: Ghost[]): Ghost[] {
  const movers = ghosts.filter(({ distance }) => distance > 0);
  const [longest] = movers.sort((a, b) => b.durationMs - a.durationMs);
  return movers.filter((it) => it.durationMs >= longest.durationMs / 2).slice(0, MOST_FROM_A_TAKE);
}

/** Lays what a discarded take lost over the shown one, and goes to where the two part. */
async function layTake(model: ViewerModel, { take, discarded }: Take): Promise<void> {
  const { tape, followed, coordinates } = model;
  if (!tape || !discarded) return;
  const fromTick = discarded.toTick;
  try {
    const all = await extractGhosts(tape, { take, fromTick, path: followed?.key, coordinates });
    const things = findPositions(await tape.stateAt(fromTick, { take }), undefined, coordinates);
    if (model.tape !== tape) return;
    const ghosts = followed ? all.slice(0, 1) : principals(all);
    model.say("ghost", ghosts.length > 0 ? undefined : `Nothing moved in take ${take}.`);
    for (const ghost of ghosts) {
      const label = `${clip(ghost.label, 16)}, take ${take}`;
      const twin = model.ghosts.players.find(
        (old) => old.label === label && old.ghost.source?.key === ghost.source?.key,
      );
      const thing = things.find(({ key }) => key === ghost.source?.key);
      if (!twin) model.ghosts.add(ghost, { label, tint: thing && colourOf(thing) });
    }
    model.emit("ghosts");
    const { timeMs } = model.player;
    const inSight = model.ghosts.update({ timeMs }).length > 0;
    if (ghosts.length > 0 && !inSight) model.seek(fromTick);
  } catch (error) {
    model.say("ghost", `Cannot make ghosts of take ${take}. ${messageOf(error)}`);
  }
}

function lineOf(model: ViewerModel, player: GhostPlayer): HTMLElement {
  const label = clip(player.label, 60);
  const { frames, durationMs } = player.ghost;
  const swatch = make("span", "swatch");
  swatch.style.background = player.tint;
  const span = make("span", "muted");
  const showSpan = (): void => {
    const fromMs = frames[0].timeMs - player.offset;
    setText(span, `${formatTime(fromMs)} to ${formatTime(fromMs + durationMs)}`);
  };
  showSpan();
  const opacity = withAttributes(make("input"), { type: "range", min: 0, max: 1, step: 0.05 });
  opacity.valueAsNumber = player.opacity;
  opacity.addEventListener("input", () => {
    player.opacity = opacity.valueAsNumber;
    model.wake();
  });
  const start = button("Start here", () => {
    player.offset = frames[0].timeMs - model.player.timeMs;
    showSpan();
    model.wake();
  });
  const remove = iconButton(`Remove ${label}`, CROSS, () => {
    model.ghosts.remove(player);
    model.emit("ghosts");
  });
  return make(
    "li",
    "ghost",
    make("div", "", swatch, make("span", "key", label), span),
    make("div", "", named(`Opacity of ${label}`, opacity), start, remove),
  );
}

/** The Ghosts tab. `chooseFile` asks for a file, as the header's button does. */
export function ghostPanel(model: ViewerModel, chooseFile: () => void): Panel {
  const sources = make("div", "sources");
  const list = make("ul", "ghosts");
  const showGhosts = (): void => {
    list.replaceChildren(...model.ghosts.players.map((player) => lineOf(model, player)));
    model.wake();
  };
  model.on("ghosts", showGhosts);
  const showSources = (): void => {
    const discarded = model.tape?.info.takes.filter((take) => take.discarded) ?? [];
    const takes = discarded.slice(-200).map((take) => {
      const node = button(`Lay take ${take.take} over`, async () => {
        if (node.ariaBusy === "true") return;
        node.ariaBusy = "true";
        await layTake(model, take);
        node.ariaBusy = null;
      });
      return node;
    });
    sources.replaceChildren(button("Add a ghost file", chooseFile), ...takes);
    showGhosts();
  };
  model.on("take", showSources);
  const node = make("div", "scroll", sources, list, make("p", "hint", HINT));
  return { title: "Ghosts", node, refresh: () => undefined };
}
