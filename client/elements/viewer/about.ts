import type { TapeInfo } from "doover/tape";
import { formatTime } from "../../../shared/time.js";
import { button, facts, make, withAttributes } from "./dom.js";
import type { Library } from "./library.js";
import type { ViewerModel } from "./model.js";
import { section } from "./report.js";
import type { Panel } from "./tabs.js";
import { clip, inFull } from "./values.js";

export const formatDate = (ms: number): string =>
  new Date(ms).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** What of a tape cannot be read, as far as its index tells. */
export function damageOf({ complete, damage, lost, headTick }: TapeInfo): string | undefined {
  const gaps = lost.slice(0, 5).map(([from, to]) => `${from} to ${to}`);
  if (lost.length > gaps.length) gaps.push(`and ${lost.length - gaps.length} more stretches`);
  const sentences = [
    !complete && `This tape is incomplete. It can be read up to tick ${headTick}.`,
    damage?.message,
    !complete && !damage && "Its match may still be going on.",
    gaps.length > 0 && `Ticks ${gaps.join(", ")} are lost.`,
  ];
  return sentences.filter(Boolean).join(" ") || undefined;
}

function describe(info: TapeInfo, links: Node[]): Node[] {
  const { parent, continues, metadata } = info;
  const rows: [string, string | null][] = [
    ["Id", info.id],
    ["Recorded", formatDate(info.createdAt)],
    ["Length", formatTime(info.durationMs)],
    ["Ticks", `${info.firstTick} to ${info.headTick}`],
    ["Size", `${(info.bytes / 1000).toLocaleString("en", { maximumFractionDigits: 1 })} kB`],
    ["Holds", info.public ? "only what a player may see" : "the whole world"],
    ["Room", info.roomName],
    ["Players", info.players.join(", ")],
    ["Spectators", info.spectators?.join(", ") ?? null],
    ["Made from", parent && `${parent.id}, tick ${parent.tick}`],
    ["Resumed from", continues ? `${continues.id}, tick ${continues.tick}` : null],
    ["Metadata", metadata === null ? null : inFull(metadata, 600, true)],
    ["Damage", damageOf(info) ?? null],
  ];
  return [
    facts(rows.flatMap(([name, value]) => (value ? [[name, clip(String(value), 600)]] : []))),
    ...links,
    ...section("Takes", info.takes, ({ take, fromTick, headTick, discarded }) => [
      `Take ${take}`,
      `ticks ${fromTick} to ${headTick}, ` +
        (discarded ? `rewound to ${discarded.toTick} by ${discarded.by ?? "the server"}` : "kept"),
    ]),
    ...section("Errors", info.errors, ({ tick, name, message }) => [
      `${name} at tick ${tick}`,
      clip(String(message), 600),
    ]),
  ];
}

/** The Tape tab: what the tape says about itself. */
export function about(model: ViewerModel, library: Library): Panel {
  const node = withAttributes(make("div", "scroll"), { tabindex: 0 });
  let said: string | undefined;
  const show = (): void => {
    if (!model.tape) return;
    const { info } = model.tape;
    const {
      id,
      tick: at,
      take,
    } = Object(info.parent) as { id?: string; tick: number; take?: number };
    // If that tape has gone, the model says so.
    const openParent = (): void =>
      void library.open(String(id), { at, take }).catch(() => undefined);
    const isListed = id !== undefined && model.id !== undefined;
    node.replaceChildren(
      ...describe(
        info,
        isListed ? [button("Open the tape that it was made from", openParent)] : [],
      ),
    );
    // A tape that is growing always ends too soon. A notice that was dismissed stays down.
    const damage = damageOf(model.isLive ? { ...info, complete: true, damage: null } : info);
    if (damage !== said) model.say("damage", (said = damage));
  };
  model.on("tape", () => ((said = undefined), show()));
  model.on("grown", show);
  return { title: "Tape", node, refresh: () => undefined };
}
