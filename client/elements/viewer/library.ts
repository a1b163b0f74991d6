import type { TapeInfo } from "doover/tape";
import { messageOf } from "../../../shared/errors.js";
import { nearest } from "../../../shared/suggest.js";
import { formatTime } from "../../../shared/time.js";
import { formatDate } from "./about.js";
import type { ViewerModel, OpenOptions } from "./model.js";
import { button, make, named, searchField, setText } from "./dom.js";
import { clip, fold } from "./values.js";

type Listed = Pick<TapeInfo, "id" | "name" | "createdAt" | "durationMs" | "complete" | "roomName">;

const MOST_LISTED = 200;

/** The tapes that `tapeRoutes` serves at some address. */
export class Library {
  readonly node: HTMLElement;
  tapes: Listed[] = [];
  private base = "";
  private readonly list = make("div", "scroll");
  private readonly hint = make("p", "hint");
  private readonly search = searchField("Search the tapes", () => this.render());

  constructor(private readonly model: ViewerModel) {
    const filter = make("div", "filter", this.search);
    this.node = named("Tapes", make("nav", "library", filter, this.list, this.hint));
    model.on("tape", () => this.markCurrent());
  }

  async load(base = this.base): Promise<void> {
    this.base = base;
    try {
      const response = await fetch(base);
      if (!response.ok) throw new Error(`The server answered with status ${response.status}.`);
      const tapes: unknown = await response.json().catch(() => undefined);
      if (!Array.isArray(tapes))
        throw new Error("That address does not answer as tapeRoutes does.");
      if (base !== this.base) return;
      this.tapes = tapes as Listed[];
      this.model.say("list");
    } catch (error) {
      this.model.say("list", `Cannot list the tapes. ${messageOf(error)}`);
    }
    this.render();
  }

  /** Opens a listed tape, or says why not. */
  async open(id: string, options: OpenOptions = {}): Promise<void> {
    const listed = (): boolean => this.tapes.some((tape) => tape.id === id);
    if (!listed()) await this.load();
    if (!listed()) {
      const ids = this.tapes.map((tape) => tape.id);
      const close = nearest(id, ids, 3);
      const advice = close.length > 0 ? `Try ${close.join(", ")}.` : "Choose one from the list.";
      return this.model.say("open", `There is no tape "${clip(id)}". ${advice}`);
    }
    const url = new URL(this.base, document.baseURI);
    url.pathname = url.pathname.replace(/\/?$/, "/") + `${encodeURIComponent(id)}.tape`;
    await this.model.open(url, { ...options, id }).catch(() => undefined);
  }

  private render(): void {
    const query = fold(this.search.value);
    const found = this.tapes.filter(({ id, name, roomName }) =>
      fold([id, name, roomName].join(" ")).includes(query),
    );
    const lines = found.slice(0, MOST_LISTED).map((tape) => {
      const notes = [formatTime(tape.durationMs), formatDate(tape.createdAt)];
      if (!tape.complete) notes.push("incomplete");
      const title = make("b", "", clip(tape.name ?? tape.id));
      const line = button([title, make("span", "muted", notes.join(" · "))], () =>
        this.open(tape.id),
      );
      line.title = line.dataset.id = tape.id;
      return line;
    });
    this.list.replaceChildren(...lines);
    const left = found.length - lines.length;
    const none = query ? "Nothing matches." : "No tapes yet.";
    setText(this.hint, left > 0 ? `${left} more: search for them.` : found.length > 0 ? "" : none);
    this.markCurrent();
  }

  private markCurrent(): void {
    for (const line of this.list.querySelectorAll("button")) {
      line.ariaCurrent = line.dataset.id === this.model.id ? "true" : null;
    }
  }
}
