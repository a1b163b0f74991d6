import { openTape, type Marker } from "doover/tape";
import { messageOf } from "../../../shared/errors.js";
import { isolate } from "../bar/words.js";
import { button, make, menu, setAttribute, setText } from "../viewer/dom.js";
import type { ViewerModel } from "../viewer/model.js";
import { clip } from "../viewer/values.js";
import { clockOf } from "./wording.js";

/** One take of a match, which is fetched a stretch at a time. */
export interface Footage {
  /** A tape of the stretch around a tick. */
  fetch(tick: number | undefined): Promise<ArrayBuffer>;
  /** As far as is known now: a live take goes on growing. */
  extent(): { firstTick: number; headTick: number; markers: Marker[] };
}

/** What a clip holds on either side of the shown moment. */
const CLIP_MS = { before: 15_000, after: 5000 };

/** The referee's own view of a match, which no player sees: a stretch of it in the viewer, and the way to the rest. */
export class Look {
  readonly node: HTMLElement;
  /** What the viewer's tape was cut from. Nothing is shown without it. */
  footage: Footage | undefined;
  private turn = 0;
  private loading = false;
  private drawnMarkers = "";
  private readonly seen = make("span", "line muted");
  private readonly earlier = button("Earlier", () => this.turnTo(0));
  private readonly later = button("Later", () => this.turnTo(1));
  private readonly markers = menu("Go to a marker", (tick) => {
    if (tick && this.footage) void this.show(this.footage, Number(tick));
  });

  constructor(
    readonly model: ViewerModel,
    /** Called when something else is shown, or is being fetched. */
    private readonly changed: (loading: boolean) => void,
  ) {
    this.node = make("div", "stretch", this.seen, this.markers, this.earlier, this.later);
    model.on("frame", () => {
      const at = String(model.player.tick);
      if (this.markers.value !== at) this.markers.value = at;
      if (this.markers.selectedIndex < 0) this.markers.value = "";
    });
  }

  get tick(): number {
    return this.model.player.tick;
  }

  /** Whether a tick can be shown without fetching more. */
  holds(tick: number): boolean {
    const [first, last] = this.model.range;
    return tick >= first && tick <= last;
  }

  clear(): void {
    this.turn++;
    this.footage = undefined;
    this.model.player.pause();
    for (const topic of [...this.model.notices.keys()]) this.model.say(topic);
    this.setLoading(false);
  }

  /** Shows a tick, or by default the last. A failure is shown, and what was there stays. */
  async show(footage: Footage, tick?: number): Promise<void> {
    if (footage !== this.footage || tick === undefined || !this.holds(tick))
      return this.load(footage, tick);
    this.turn++;
    this.setLoading(false);
    this.model.seek(tick);
  }

  /** Catches up with a take that has grown. */
  refresh(): void {
    const { footage, model } = this;
    if (!footage || !model.tape) return;
    const { firstTick, headTick, markers } = footage.extent();
    const { info } = model.tape;
    const stretch = `${clockOf(info.firstTimeMs)} to ${clockOf(info.firstTimeMs + info.durationMs)}`;
    // The only player in a public copy is the one whose view it is.
    const secrets = !info.public
      ? "with secrets"
      : info.players.length > 0
        ? `with the secrets of ${isolate(clip(info.players[0]))}`
        : "without secrets";
    setText(this.seen, `Only you see this · ${stretch} · ${secrets}`);
    setAttribute(this.earlier, "aria-disabled", firstTick >= info.firstTick);
    setAttribute(this.later, "aria-disabled", headTick <= info.headTick);
    const key = JSON.stringify(markers);
    // An open menu must hold still.
    if (key === this.drawnMarkers || this.markers.matches(":focus")) return;
    this.drawnMarkers = key;
    this.markers.hidden = markers.length === 0;
    this.markers.replaceChildren(
      new Option("Go to…", ""),
      ...markers.map(
        ({ label, tick, timeMs }) => new Option(`${clockOf(timeMs)} ${clip(label, 60)}`, `${tick}`),
      ),
    );
    model.wake();
  }

  /** Saves the seconds around the shown moment. A clip is for passing on, so it has no secrets, whatever the look has. */
  async downloadClip(name: string): Promise<void> {
    const { tape, timeMs, tick } = this.model.player;
    if (!tape) return;
    try {
      const bytes = await tape.copy({
        fromTick: await tape.tickAt(timeMs - CLIP_MS.before),
        toTick: await tape.tickAt(timeMs + CLIP_MS.after),
        public: tape.info.kind === "room",
      });
      const link = make("a");
      link.href = URL.createObjectURL(new Blob([bytes as Uint8Array<ArrayBuffer>]));
      link.download = `${name}-tick-${tick}.tape`;
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    } catch (error) {
      this.model.say("clip", `Cannot make a clip. ${messageOf(error)}`);
    }
  }

  private turnTo(end: 0 | 1): void {
    const pressed = [this.earlier, this.later][end];
    if (this.footage && !this.loading && pressed.ariaDisabled !== "true")
      void this.load(this.footage, this.model.range[end]);
  }

  private async load(footage: Footage, tick: number | undefined): Promise<void> {
    const { model } = this;
    const turn = ++this.turn;
    this.setLoading(true);
    try {
      const tape = await openTape(await footage.fetch(tick));
      if (turn !== this.turn) return;
      const { firstTick, headTick } = tape.info;
      const at = Math.max(firstTick, Math.min(tick ?? headTick, headTick));
      // It says why, if it fails.
      await model.open(tape, { at }).catch(() => undefined);
      if (turn !== this.turn || model.tape !== tape) return;
      this.footage = footage;
      if (tick !== undefined && tick !== at)
        model.say("look", `Tick ${tick} is out of reach, so this is tick ${at}.`);
      this.refresh();
    } catch (error) {
      if (turn === this.turn) model.say("look", `Cannot show the match. ${messageOf(error)}`);
    } finally {
      if (turn === this.turn) this.setLoading(false);
    }
  }

  private setLoading(loading: boolean): void {
    this.changed((this.loading = loading));
  }
}
