import { messageOf } from "../../../shared/errors.js";
import type { TapeSummary } from "../../../shared/protocol.js";
import { nearest } from "../../../shared/suggest.js";
import { matcherOf, queryToParams, type TapeQuery } from "../../../shared/tape/query.js";
import { formatTime } from "../../../shared/time.js";
import { formatDate } from "./about.js";
import { button, make, named, searchField, setText, throttled } from "./dom.js";
import type { OpenOptions, ViewerModel } from "./model.js";
import { clip } from "./values.js";

const PAGE = 100;
const SEARCH_EVERY_MS = 250;

/** The tapes that `tapeRoutes` serves at some address, a page at a time. */
export class Library {
  readonly node: HTMLElement;
  tapes: TapeSummary[] = [];
  private base = "";
  /** Counts requests for pages, so that the answer to an earlier one is dropped. */
  private asked = 0;
  private readonly list = make("div", "scroll");
  private readonly hint = make("p", "hint");
  private readonly more = button("Older tapes", () => this.loadPage(this.tapes));
  private readonly search = searchField(
    "Search the tapes",
    throttled(SEARCH_EVERY_MS, () => this.load()),
  );

  constructor(private readonly model: ViewerModel) {
    const filter = make("div", "filter", this.search);
    this.node = named("Tapes", make("nav", "library", filter, this.list, this.hint));
    this.search.maxLength = 200;
    model.on("tape", () => this.markCurrent());
    model.on("grown", () => this.updateCurrent());
  }

  load(base = this.base): Promise<void> {
    this.base = base;
    return this.loadPage([]);
  }

  /** Opens a tape of the list, on any page, or says why not. */
  async open(id: string, options: OpenOptions = {}): Promise<void> {
    const isIt = (tape: TapeSummary): boolean => tape.id === id;
    const isLatest = this.model.beginOpening();
    let listed = this.tapes.some(isIt);
    try {
      listed ||= (await this.fetch({ ids: [id] })).some(isIt);
    } catch (error) {
      return this.model.say("list", `Cannot list the tapes. ${messageOf(error)}`);
    }
    if (!isLatest()) return;
    if (!listed) {
      const ids = this.tapes.map((tape) => tape.id);
      const close = nearest(id, ids, 3);
      const advice = close.length > 0 ? `Try ${close.join(", ")}.` : "Choose one from the list.";
      return this.model.say("open", `There is no tape "${clip(id)}". ${advice}`);
    }
    const url = new URL(this.base, document.baseURI);
    url.pathname = url.pathname.replace(/\/?$/, "/") + `${encodeURIComponent(id)}.tape`;
    await this.model.open(url, { ...options, id }).catch(() => undefined);
  }

  private async fetch(query: TapeQuery): Promise<TapeSummary[]> {
    const url = new URL(this.base, document.baseURI);
    for (const [name, value] of queryToParams(query)) url.searchParams.set(name, value);
    const response = await fetch(url);
    if (!response.ok) throw new Error(`The server answered with status ${response.status}.`);
    const tapes: unknown = await response.json().catch(() => undefined);
    if (!Array.isArray(tapes)) throw new Error("That address does not answer as tapeRoutes does.");
    return tapes.map((tape) => ({ players: [], ...tape }));
  }

  private async loadPage(earlier: TapeSummary[]): Promise<void> {
    const asked = ++this.asked;
    const query = { search: this.search.value.trim() || undefined, before: earlier.at(-1)?.id };
    try {
      // One more than a page tells whether there is another.
      const sent = await this.fetch({ ...query, limit: PAGE + 1 });
      if (asked !== this.asked) return;
      // A server that ignores the query, such as one of static files, sends every tape.
      const unseen = sent.slice(sent.findIndex(({ id }) => id === query.before) + 1);
      const page = unseen.filter(matcherOf(query));
      this.tapes = [...earlier, ...page.slice(0, PAGE)];
      this.model.say("list");
      this.render(page.length > PAGE);
      // The button that was pressed has moved or gone.
      if (earlier.length > 0) this.list.querySelectorAll("button")[earlier.length]?.focus();
    } catch (error) {
      if (asked === this.asked)
        this.model.say("list", `Cannot list the tapes. ${messageOf(error)}`);
    }
  }

  private describe(tape: TapeSummary): Node[] {
    const notes = [formatTime(tape.durationMs), formatDate(tape.createdAt)];
    if (!tape.complete) notes.push("incomplete");
    if (tape.kept) notes.push("kept");
    // A recovered copy has the name, the date and often the length of the tape that it came from.
    const isTwin = (other: TapeSummary): boolean =>
      other !== tape &&
      other.name === tape.name &&
      Math.abs(other.createdAt - tape.createdAt) < 60_000;
    const file = tape.name !== null && this.tapes.some(isTwin) ? [`${clip(tape.id)}.tape`] : [];
    const details = [notes.join(" · "), ...file].map((text) => make("span", "muted", text));
    return [make("b", "", clip(tape.name ?? tape.id)), ...details];
  }

  private render(hasMore: boolean): void {
    const lines = this.tapes.map((tape) => {
      const line = button(this.describe(tape), () => this.open(tape.id));
      line.title = line.dataset.id = tape.id;
      return line;
    });
    this.list.replaceChildren(...lines, ...(hasMore ? [this.more] : []));
    const none = this.search.value.trim() ? "Nothing matches." : "No tapes yet.";
    setText(this.hint, lines.length > 0 ? "" : none);
    this.markCurrent();
  }

  /** The shown tape has grown, and its line must say so. */
  private updateCurrent(): void {
    const { id, tape } = this.model;
    const listed = this.tapes.find((other) => other.id === id);
    if (!listed || !tape) return;
    const { durationMs, headTick, complete, name } = tape.info;
    Object.assign(listed, { durationMs, headTick, complete, name });
    const line = [...this.list.querySelectorAll<HTMLElement>("[data-id]")].find(
      (it) => it.dataset.id === id,
    );
    line?.replaceChildren(...this.describe(listed));
  }

  private markCurrent(): void {
    for (const line of this.list.querySelectorAll<HTMLElement>("[data-id]")) {
      line.ariaCurrent = line.dataset.id === this.model.id ? "true" : null;
    }
  }
}
