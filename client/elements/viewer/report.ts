import type { Change, TapeEvent, TapeMessage, TickReport } from "doover/tape";
import { messageOf } from "../../../shared/errors.js";
import { formatTime } from "../../../shared/time.js";
import { formatPath } from "../../../shared/world/path.js";
import { facts, make, withAttributes } from "./dom.js";
import type { ViewerModel } from "./model.js";
import type { Panel } from "./tabs.js";
import { unsyncedToggle } from "./unsynced.js";
import { clip, contrasted, inFull, preview } from "./values.js";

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
  return [formatPath(path), contrasted(from, to).join(" → ")];
}

const noteLine = ({ name, data }: TapeEvent): Line => [name, data == null ? "" : inFull(data)];

export const audienceOf = ({ to }: Pick<TapeMessage, "to">): string =>
  `to ${to ? to.join(", ") : "everyone"}`;

const messageLine = (message: TapeMessage): Line => [
  `${message.type} ${audienceOf(message)}`,
  message.data === undefined ? "" : inFull(message.data),
];

function describe(report: TickReport): Node[] {
  const { tick, timeMs, deltaMs, stepMs, spans, changes, events, inputs, messages = [] } = report;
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
    ...section("Messages", messages, messageLine),
    ...section("Created", only("add"), changeLine),
    ...section("Removed", only("remove"), changeLine),
    ...section("Changed", only("change"), changeLine),
    ...(changes.length === 0 ? [make("p", "hint", "Nothing changed.")] : []),
  ];
}

/** The Tick tab: what happened on the way to the shown tick. */
export function tickReport(model: ViewerModel): Panel {
  const body = withAttributes(make("div", "scroll"), { tabindex: 0 });
  const node = make("div", "", make("div", "filter end", unsyncedToggle(model)), body);
  let shown: { signal?: AbortSignal; tick?: number; world?: boolean } = {};
  const refresh = async (): Promise<void> => {
    const { signal, unsynced: world } = model;
    const { tape, tick, take } = model.player;
    if (!tape || (shown.signal === signal && shown.tick === tick && shown.world === world)) return;
    shown = { signal, tick, world };
    const content = await tape
      .inspect(tick, { take, world })
      .then(describe, (error: unknown) => [
        make("p", "hint", `Tick ${tick} cannot be inspected. ${messageOf(error)}`),
      ]);
    body.replaceChildren(...content);
  };
  return { title: "Tick", node, refresh };
}
