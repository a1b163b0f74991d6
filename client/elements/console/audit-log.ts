import type { AuditEntry } from "../../../shared/tape/facts.js";
import { make } from "../viewer/dom.js";

/** One entry of an audit log: when, who and what, and then what came of it. */
export function auditCells(entry: AuditEntry, nameOf: (identity: string) => string): HTMLElement[] {
  const { at, by, command, fromTick, toTick, refused, count, warnings = [] } = entry;
  const when = new Date(at).toLocaleTimeString(undefined, { hourCycle: "h23" });
  const ticks = fromTick === toTick ? `tick ${toTick}` : `tick ${fromTick} to ${toTick}`;
  const times = count ? ` ${count} times` : "";
  return [
    make("span", "muted", when),
    make(
      "span",
      "entry",
      make("b", "", nameOf(by)),
      " ",
      make("bdi", "", command),
      " ",
      refused
        ? make("span", "refused", `refused${times}: ${refused}`)
        : make("span", "muted", ticks),
      ...warnings.map(({ message }) => make("span", "refused warning", String(message))),
    ),
  ];
}
