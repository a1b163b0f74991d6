import type { Change, TapeEvent, TickReport } from "doover/tape";
import { messageOf } from "../../../shared/errors.js";
import { formatTime } from "../../../shared/time.js";
import { formatPath } from "../../../shared/world/path.js";
import type { ViewerModel } from "./model.js";
import { facts, make, withAttributes } from "./dom.js";
import type { Panel } from "./tabs.js";
import { clip, preview } from "./values.js";

const MOST_LINES = 200;

type Line = [name: string, detail: string];

const milliseconds = (ms: number): string => `${Number(ms.toFixed(2))} ms`;

/** A heading with a count, over the first of some things. Nothing, when there are none. */
export function section<Item>(title: string, items: Item[], lineOf: (item: Item) => Line): Node[] {
  if (items.length === 0) return [];
  const lines = items.slice(0, MOST_LINES).map((item) => {
    const [name, detail] = lineOf(item);
    return make("li", "", make("span", "key", clip(name)), " ", make("span", "value", detail));
  });
  if (items.length > MOST_LINES) lines.push(make("li", "", `${items.length - MOST_LINES} more`));
  return [make("h2", "", `${title} (${items.length})`), make("ul", "lines", ...lines)];
}

function changeLine({ op, path, from, to }: Change): Line {
  if (op !== "change") return [formatPath(path), preview(op === "add" ? to : from)];
  const exact = preview(from) === preview(to);
  return [formatPath(path), `${preview(from, exact)} → ${preview(to, exact)}`];
}

const noteLine = ({ name, data }: TapeEvent): Line => [
  name,
  data == null ? "" : preview(data, false, 3),
];

function describe(report: TickReport): Node[] {
  const { tick, timeMs, deltaMs, stepMs, spans, changes, events, inputs } = report;
  const only = (op: Change["op"]): Change[] => changes.filter((change) => change.op === op);
  return [
    facts([
      ["Tick", String(tick)],
      ["Match time", formatTime(timeMs)],
      ["Delta", milliseconds(deltaMs)],
      ["Step", stepMs > 0 ? milliseconds(stepMs) : "under 0.05 ms, or not timed"],
    ]),
    ...section("Spans", Object.entries(spans), ([name, ms]) => [name, milliseconds(ms)]),
    ...section("Events", events, noteLine),
    ...section("Inputs", inputs, noteLine),
    ...section("Created", only("add"), changeLine),
    ...section("Removed", only("remove"), changeLine),
    ...section("Changed", only("change"), changeLine),
    ...(changes.length === 0 ? [make("p", "hint", "Nothing changed.")] : []),
  ];
}

/** The Tick tab: what happened on the way to the shown tick. */
export function tickReport(model: ViewerModel): Panel {
  const node = withAttributes(make("div", "scroll"), { tabindex: 0 });
  let shown: { signal?: AbortSignal; tick?: number } = {};
  const refresh = async (): Promise<void> => {
    const { signal } = model;
    const { tape, tick, take } = model.player;
    if (!tape || (shown.signal === signal && shown.tick === tick)) return;
    shown = { signal, tick };
    const content = await tape
      .inspect(tick, { take })
      .then(describe, (error: unknown) => [
        make("p", "hint", `Tick ${tick} cannot be inspected. ${messageOf(error)}`),
      ]);
    node.replaceChildren(...content);
  };
  return { title: "Tick", node, refresh };
}
