import { button, make, searchField, setText, toggle } from "./dom.js";
import type { EventLog } from "./event-log.js";
import type { ViewerModel } from "./model.js";
import { audienceOf } from "./report.js";
import type { Panel } from "./tabs.js";
import { clip, fold, inFull, plural } from "./values.js";

interface Item {
  kind: "event" | "marker" | "error" | "message";
  tick: number;
  name: string;
  data?: unknown;
  /** For a message. */
  to?: string[];
}

const PAGE = 100;

const LONGEST_LINE = 600;
const LONGEST_SEARCHED = 100_000;

function detailOf(item: Item, length = LONGEST_LINE, exact = false): string {
  const { kind, data } = item;
  const lead =
    kind === "marker" ? kind : kind === "message" ? clip(audienceOf(item), length / 4) : "";
  return `${lead} ${data == null ? "" : inFull(data, length, exact)}`.trim();
}

/** The Events tab: events, messages, markers and errors in order, a page at a time around the shown tick. */
export function feed(model: ViewerModel, log: EventLog): Panel {
  const list = make("div", "scroll feed");
  const hint = make("p", "hint");
  let items: Item[] | undefined;
  let page = -1;
  let tick = -1;
  const stale = (): void => void (items = undefined);
  const search = searchField("Search the events", () => {
    stale();
    refresh();
  });
  model.on("events", stale);
  let showsMessages = true;
  const messageSwitch = toggle("Messages", true, (on) => {
    showsMessages = on;
    stale();
    refresh();
  });
  messageSwitch.title = "List what the room broadcast and sent";

  const gather = (): Item[] => {
    const { take } = model;
    const kept = model.tape?.info.errors ?? [];
    const errors = take?.discarded
      ? [...kept.filter(({ tick }) => tick <= take.fromTick), ...take.errors]
      : kept;
    const all: Item[] = [
      ...model.markers.map(({ tick, label }): Item => ({ kind: "marker", tick, name: label })),
      ...errors.map(({ tick, name, message }): Item => ({
        kind: "error",
        tick,
        name,
        data: message,
      })),
      ...log.events.map((event): Item => ({ kind: "event", ...event })),
      ...(showsMessages ? log.messages : []).map(({ type, ...message }): Item => ({
        kind: "message",
        name: String(type),
        ...message,
      })),
    ];
    const words = fold(search.value).split(/\s+/);
    const matches = (item: Item): boolean => {
      const text = fold(`${item.name} ${detailOf(item)} ${detailOf(item, LONGEST_SEARCHED, true)}`);
      return words.every((word) => text.includes(word));
    };
    return (words[0] ? all.filter(matches) : all).sort((a, b) => a.tick - b.tick);
  };

  const lineOf = (item: Item): HTMLElement => {
    const cells = [
      make("span", "when", String(item.tick)),
      make("span", "key", clip(String(item.name))),
      make("span", "value", detailOf(item)),
    ];
    const line = button(
      cells.flatMap((cell) => [cell, new Text(" ")]),
      () => model.seek(item.tick),
      item.kind,
    );
    line.dataset.tick = String(item.tick);
    return line;
  };

  const turnTo = (wanted: number, all: Item[]): void => {
    page = wanted;
    const turner = (label: string, by: number): HTMLElement[] =>
      all[(page + by) * PAGE] ? [button(label, () => turnTo(page + by, all), "turn")] : [];
    const lines = all.slice(page * PAGE, (page + 1) * PAGE).map(lineOf);
    const focused = list.matches(":focus-within");
    list.replaceChildren(...turner("Earlier", -1), ...lines, ...turner("Later", 1));
    if (focused) lines[0]?.focus();
  };

  function refresh(): void {
    if (items && tick === model.player.tick) return;
    const fresh = !items;
    messageSwitch.hidden = log.messages.length === 0;
    const all = (items ??= gather());
    tick = model.player.tick;
    const index = all.findLastIndex((item) => item.tick <= tick);
    const wanted = Math.floor(Math.max(0, index) / PAGE);
    if (fresh || wanted !== page) turnTo(wanted, all);
    let current: HTMLElement | undefined;
    for (const line of list.querySelectorAll<HTMLElement>("[data-tick]")) {
      const passed = Number(line.dataset.tick) === all[index]?.tick;
      line.ariaCurrent = passed ? "true" : null;
      if (passed) current = line;
    }
    // The list holds still under a pointer that is choosing from it.
    if (current && !list.matches(":hover")) {
      list.scrollTop = current.offsetTop - list.clientHeight / 2;
    }
    const none = search.value.trim() ? "Nothing matches." : "This take has no events or markers.";
    const count = `${plural(all.length, "line")}, by tick. Choose one to go there.`;
    setText(hint, log.reading ? "Reading…" : all.length > 0 ? count : none);
  }

  return {
    title: "Events",
    node: make("div", "", make("div", "filter", search, messageSwitch), list, hint),
    refresh,
  };
}
