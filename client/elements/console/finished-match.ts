import type { TapeDetails } from "../../../shared/admin.js";
import { messageOf } from "../../../shared/errors.js";
import { formatTime } from "../../../shared/time.js";
import { formatDate } from "../viewer/about.js";
import { button, facts, make, menu, setText, withAttributes } from "../viewer/dom.js";
import { clip } from "../viewer/values.js";
import { auditCells } from "./audit-log.js";
import type { Context, OpenMatch, Place } from "./context.js";
import type { Footage } from "./look.js";
import { fieldsOf } from "./wording.js";

const MOST_ENTRIES = 2000;

/** A match in the store: its takes, its audit log, and whether it is kept. */
export class FinishedMatchPanel implements OpenMatch {
  readonly title = make("span", "heading");
  readonly actions = make("div", "ruling");
  readonly facts = make("div");
  readonly log = make("div", "log");
  private isClosed = false;
  private readonly takes = new Map<number, Footage>();
  private readonly takeMenu = menu("Take", (take) =>
    this.show(Number(take), this.context.look.tick),
  );

  constructor(
    private readonly context: Context,
    private readonly id: string,
    wanted: Place,
    private readonly onKept: (kept: boolean) => void,
  ) {
    this.title.append(make("b", "name", id));
    context.api.tape(id).then(
      (tape) => this.isClosed || this.fill(tape, wanted),
      (error: unknown) =>
        this.say("open", `Cannot open the tape "${clip(id)}". ${messageOf(error)}`),
    );
  }

  get place(): Place {
    const [take] = [...this.takes].find(([, one]) => one === this.context.look.footage) ?? [];
    return { tape: this.id, take };
  }

  close(): void {
    this.isClosed = true;
  }

  refresh(): void {
    const { take } = this.place;
    if (take && !this.takeMenu.matches(":focus")) this.takeMenu.value = String(take);
  }

  private say(topic: string, text?: string): void {
    if (!this.isClosed) this.context.look.model.say(topic, text);
  }

  private fill(tape: TapeDetails, wanted: Place): void {
    const { api, nameOf } = this.context;
    for (const one of tape.takes) {
      const { take, headTick, discarded } = one;
      const fetch: Footage["fetch"] = (tick = headTick) =>
        api.look("tapes", this.id, { take, tick });
      this.takes.set(take, { fetch, extent: () => one });
      this.takeMenu.append(
        new Option(`Take ${take}, ${discarded ? "discarded" : "final"}`, `${take}`),
      );
    }
    this.takeMenu.hidden = tape.takes.length < 2;
    const name = make("b", "name", `${tape.name ?? tape.roomName ?? tape.id} `);
    name.append(make("span", "muted", formatDate(tape.createdAt)));
    this.title.replaceChildren(name);
    this.actions.append(...this.keeping(tape.kept === true));
    const rows: [string, string | null | undefined][] = [
      ["Players", tape.players.map(nameOf).join(", ")],
      ["Spectators", tape.spectators?.map(nameOf).join(", ")],
      ["Room", [tape.roomName, tape.roomId].join(" ").trim()],
      ["Length", formatTime(tape.durationMs) + (tape.complete ? "" : ", unfinished")],
      ...fieldsOf(tape.metadata),
      ["Tape", tape.id],
    ];
    this.facts.append(facts(rows.flatMap(([label, value]) => (value ? [[label, value]] : []))));
    const lines = tape.audit
      .slice(-MOST_ENTRIES)
      .map((entry) => button(auditCells(entry, nameOf), () => this.show(entry.take, entry.toTick)));
    const hint =
      lines.length < tape.audit.length
        ? `These are the last ${lines.length} of ${tape.audit.length}. \`doover info\` shows them all.`
        : lines.length > 0
          ? "Choose a line to go to its moment."
          : "No commands were given.";
    this.log.append(...lines.reverse(), make("p", "hint", hint));
    const last = tape.takes[tape.takes.length - 1];
    this.show(wanted.take ?? last.take, wanted.tick ?? last.firstTick);
  }

  private show(take: number, tick: number): void {
    const footage = this.takes.get(take);
    if (!footage) return this.say("open", `This tape has no take ${take}.`);
    this.takeMenu.value = String(take);
    void this.context.look.show(footage, Math.min(tick, footage.extent().headTick));
  }

  private keeping(kept: boolean): HTMLElement[] {
    const state = withAttributes(make("span", "muted"), { role: "status" });
    let isAsking = false;
    const draw = (): void => {
      setText(keep, kept ? "Stop keeping" : "Keep this tape");
      keep.classList.toggle("primary", !kept);
      setText(state, kept ? "Kept: retention will not delete it." : "Retention may delete it.");
    };
    const keep = button("", async () => {
      if (isAsking) return;
      isAsking = true;
      try {
        await this.context.api.keep(this.id, !kept);
        this.onKept((kept = !kept));
        this.say("keep");
        draw();
      } catch (error) {
        this.say("keep", `Cannot ${kept ? "stop keeping" : "keep"} the tape. ${messageOf(error)}`);
      }
      isAsking = false;
    });
    draw();
    return [make("div", "buttons", keep, this.takeMenu), state];
  }
}
