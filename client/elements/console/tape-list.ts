import { messageOf } from "../../../shared/errors.js";
import type { TapeSummary } from "../../../shared/protocol.js";
import { formatDate } from "../viewer/about.js";
import {
  button,
  make,
  searchField,
  setText,
  throttled,
  toggle,
  withAttributes,
} from "../viewer/dom.js";
import { plural } from "../viewer/values.js";
import type { Context } from "./context.js";
import { Rows, redraw } from "./rows.js";
import { clockOf } from "./wording.js";

const PAGE = 50;
const TYPING_MS = 300;

/** When the day in a date field begins, or one after it, where the referee is. */
function startOfDay({ value }: HTMLInputElement, daysLater = 0): number | undefined {
  const date = new Date(`${value}T00:00`);
  const ms = date.setDate(date.getDate() + daysLater);
  // While a year is being typed it is, for a moment, the year 2.
  return ms > 0 ? ms : undefined;
}

/** The tapes in the store, newest first, a page at a time. */
export class TapeList {
  readonly node: HTMLElement;
  private tapes: TapeSummary[] = [];
  private current: string | undefined;
  private keptOnly = false;
  private loads = 0;
  private readonly reload = throttled(TYPING_MS, () => this.load());
  private readonly search = searchField("Search by player, room or name", this.reload);
  private readonly from = withAttributes(make("input", "field"), { type: "date" });
  private readonly to = withAttributes(make("input", "field"), { type: "date" });
  private readonly fault = withAttributes(make("p", "fault"), { role: "alert" });
  private readonly hint = withAttributes(make("span", "hint"), { role: "status" });
  private readonly more = button("Older", () => this.load(this.tapes));
  private readonly rows = new Rows<TapeSummary>(
    make("div", "scroll rows"),
    ({ id }) => id,
    ({ id }) => {
      const node = button([], () => this.context.open({ tape: id }));
      return { node, update: (tape) => this.draw(node, tape) };
    },
  );

  constructor(private readonly context: Context) {
    const kept = toggle("Kept only", false, (on) => {
      this.keptOnly = on;
      this.reload();
    });
    for (const field of [this.from, this.to]) field.addEventListener("change", this.reload);
    this.more.hidden = true;
    this.node = make(
      "div",
      "list",
      make("div", "filter", this.search),
      make(
        "div",
        "filter dates",
        make("label", "", "From", this.from),
        make("label", "", "To", this.to),
      ),
      this.fault,
      this.rows.node,
      make("div", "filter", this.hint, this.more, kept, button("Refresh", this.reload)),
    );
  }

  /** Loads the page that follows `earlier`. */
  async load(earlier: TapeSummary[] = []): Promise<void> {
    const turn = ++this.loads;
    let page: TapeSummary[] = [];
    let fault = "";
    try {
      page = await this.context.api.tapes({
        search: this.search.value.trim(),
        kept: this.keptOnly || undefined,
        after: startOfDay(this.from),
        before: earlier.at(-1)?.id ?? startOfDay(this.to, 1),
        limit: PAGE,
      });
    } catch (error) {
      fault = `Cannot list the finished matches. ${messageOf(error)}`;
    }
    if (turn !== this.loads) return;
    this.tapes = [...earlier, ...page];
    const hadFocus = this.more.matches(":focus");
    this.more.hidden = fault ? earlier.length === 0 : page.length < PAGE;
    setText(this.fault, fault);
    setText(
      this.hint,
      fault ? "" : this.tapes.length > 0 ? plural(this.tapes.length, "tape") : "None found.",
    );
    this.rows.show(this.tapes);
    const { children } = this.rows.node;
    if (hadFocus)
      ((children[earlier.length] ?? children[earlier.length - 1]) as HTMLElement)?.focus();
  }

  markCurrent(id: string | undefined): void {
    this.current = id;
    this.rows.show(this.tapes);
  }

  markKept(id: string, kept: boolean): void {
    this.tapes = this.tapes.map((tape) =>
      tape.id === id ? { ...tape, kept: kept || undefined } : tape,
    );
    this.rows.show(this.tapes);
  }

  private draw(node: HTMLElement, tape: TapeSummary): void {
    const notes = [
      formatDate(tape.createdAt),
      tape.takeCount && plural(tape.takeCount - 1, "do-over"),
      !tape.complete && "unfinished",
    ];
    const title = make("span", "line", make("b", "", tape.name ?? tape.roomName ?? tape.id), " ");
    title.append(make("span", "muted", tape.roomId ?? ""));
    const top = make("span", "top", title, make("span", "muted", clockOf(tape.durationMs)));
    if (tape.kept) top.append(make("span", "state kept", "Kept"));
    node.ariaCurrent = tape.id === this.current ? "true" : null;
    redraw(
      node,
      top,
      make("span", "line", tape.players.map(this.context.nameOf).join(", ")),
      make("span", "line muted", notes.filter(Boolean).join(" · ")),
    );
  }
}
