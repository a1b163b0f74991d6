import type { Change, Path } from "doover/tape";
import { make, named, searchField, setAttribute, setText, withAttributes } from "./dom.js";
import type { ViewerModel } from "./model.js";
import { FIRST_PAGE, PAGE, openTo, searchRows, treeRows, type Listed, type Row } from "./rows.js";
import type { Panel } from "./tabs.js";
import { unsyncedToggle } from "./unsynced.js";
import {
  clip,
  contrasted,
  entriesOf,
  idOf,
  isBranch,
  isPlottable,
  preview,
  sizeOf,
} from "./values.js";

const HINT = "What this tick changed is lit. Choose a number to plot it.";

/** The State tab: a searchable tree, with what the shown tick changed picked out. */
export class StateTree implements Panel {
  readonly title = "State";
  readonly node: HTMLElement;
  readonly search = searchField("Search the state", () => this.render());
  private readonly tree = withAttributes(make("div", "tree"), { role: "tree", tabindex: 0 });
  private readonly hint = make("p", "hint");
  private readonly shown = new Map<string, Listed>();
  private root: unknown;
  /** The tick that `root` is of, which in play is a little behind the player's. */
  private tick = 0;
  /** By id. A branch with a change somewhere inside it has no change of its own. */
  private changes = new Map<string, Change | undefined>();
  private rows: Row[] = [];
  private active = "";

  constructor(private readonly model: ViewerModel) {
    const tools = make("div", "filter", this.search, unsyncedToggle(model));
    this.node = make("div", "", tools, named("State", this.tree), this.hint);
    this.tree.addEventListener("click", ({ target }) => {
      const index = [...this.tree.children].findIndex((line) => line.contains(target as Node));
      if (index >= 0) this.choose(this.rows[index]);
    });
    this.tree.addEventListener("keydown", (event) => this.press(event));
    model.on("tape", () => {
      const { state } = model.player;
      this.shown.clear();
      for (const [key, value] of isBranch(state) && sizeOf(state) <= PAGE ? entriesOf(state) : []) {
        if (isBranch(value) && sizeOf(value) <= 8) this.shown.set(idOf([key]), FIRST_PAGE);
      }
    });
    model.on(
      "followed",
      () => model.followed && !model.unsynced && this.reveal(model.followed.path),
    );
    model.on("plotted", () => this.render());
  }

  async refresh(): Promise<void> {
    const { signal, player, unsynced: world } = this.model;
    const { tape, tick, take } = player;
    const root = world ? player.world : player.state;
    // The first tick, and one that follows damage, have nothing to be compared with.
    const changes = await tape?.diff(tick - 1, tick, { take, world }).catch(() => []);
    if (signal.aborted) return;
    this.root = root;
    this.tick = tick;
    this.changes = new Map();
    for (const change of changes ?? []) {
      for (let depth = 1; depth < Math.min(64, change.path.length); depth++) {
        this.changes.set(idOf(change.path.slice(0, depth)), undefined);
      }
      // What was removed has no line, and in a list another item has its index.
      if (change.op !== "remove") this.changes.set(idOf(change.path), change);
    }
    this.render();
  }

  private reveal(path: Path): void {
    this.search.value = "";
    const id = idOf(path);
    openTo(this.root, path, this.shown);
    // The branches that are open above it may take up all the lines that a tree has.
    if (!treeRows(this.root, this.shown).some((row) => row.id === id)) {
      this.shown.clear();
      openTo(this.root, path, this.shown);
    }
    this.activate(id, "center");
  }

  private activate(id: string, block: ScrollLogicalPosition = "nearest"): void {
    this.active = id;
    this.render();
    const { tree } = this;
    const line = tree.querySelector<HTMLElement>(".active");
    if (line && block === "center") tree.scrollTop = line.offsetTop - tree.clientHeight / 4;
    else line?.scrollIntoView({ block });
  }

  private choose({ id, path, value, open, more }: Row): void {
    const { model } = this;
    const { from, to } = this.shown.get(idOf(path)) ?? FIRST_PAGE;
    if (more === "earlier") this.shown.set(idOf(path), { from: Math.max(0, from - PAGE), to });
    else if (more) this.shown.set(idOf(path), { from, to: to + PAGE });
    else if (isPlottable(value))
      model.plot({ path, world: model.unsynced, tick: this.tick, take: model.player.take });
    else if (this.search.value.trim()) return this.reveal(path);
    else if (open === false) this.shown.set(id, FIRST_PAGE);
    else if (open) this.shown.delete(id);
    this.activate(id);
  }

  private press(event: KeyboardEvent): void {
    const { rows } = this;
    const index = rows.findIndex(({ id }) => id === this.active);
    const row = rows[Math.max(0, index)];
    const go = (to: Row | undefined): void => to && this.activate(to.id);
    const parent = (): Row | undefined => rows.find(({ id }) => id === idOf(row.path.slice(0, -1)));
    const act = {
      ArrowDown: () => go(rows[index + 1]),
      ArrowUp: () => go(rows[index - 1]),
      ArrowRight: () => (row.open === false ? this.choose(row) : row.open && go(rows[index + 1])),
      ArrowLeft: () => (row.open ? this.choose(row) : go(parent())),
      Enter: () => this.choose(row),
    }[event.key];
    if (!act || !row || event.altKey) return;
    event.preventDefault();
    act();
  }

  /** Lines are reused in place, so that one can be clicked while the tape plays. */
  private render(): void {
    const { tree } = this;
    const query = this.search.value.trim();
    const found = query ? searchRows(this.root, query) : undefined;
    this.rows = found?.rows ?? treeRows(this.root, this.shown);
    let hint = this.rows.length > 0 ? HINT : query ? "Nothing matches." : "The state is empty.";
    if (found?.complete === false) hint = "There may be more. Narrow the search.";
    setText(this.hint, hint);
    tree.hidden = this.rows.length === 0;
    while (tree.children.length > this.rows.length) tree.lastElementChild?.remove();
    tree.removeAttribute("aria-activedescendant");
    this.rows.forEach((row, index) => {
      const line =
        tree.children[index] ??
        tree.appendChild(make("div", "", ...["key", "value", "was"].map((it) => make("span", it))));
      withAttributes(line, { role: "treeitem", id: `row-${index}`, "aria-level": row.level });
      if (row.id === this.active) setAttribute(tree, "aria-activedescendant", line.id);
      this.fill(line as HTMLElement, row);
    });
  }

  /** At another tick than it was chosen at, an index in the plot's path may be another item's. */
  private get plottedId(): string | undefined {
    const { plotted } = this.model;
    const isSure =
      plotted?.tick === this.tick || !plotted?.path.some((key) => typeof key === "number");
    return plotted && isSure ? idOf(plotted.path) : undefined;
  }

  private fill(line: HTMLElement, { id, label, level, value, open, more }: Row): void {
    const change = this.changes.get(id);
    const [key, text, was] = line.children;
    const plotted = id === this.plottedId;
    const [before, after] =
      change?.op === "change" ? contrasted(change.from, value) : ["", preview(value)];
    const classes = [
      more ? "more" : isPlottable(value) ? "number" : typeof value,
      this.changes.has(id) && (change?.op ?? "within"),
      id === this.active && "active",
      plotted && "plotted",
    ];
    setAttribute(line, "class", classes.filter(Boolean).join(" "));
    if (open === undefined) line.removeAttribute("aria-expanded");
    else setAttribute(line, "aria-expanded", open);
    line.style.setProperty("--level", String(level));
    setAttribute(line, "title", isBranch(value) ? "" : preview(value, true));
    setText(key, clip(label));
    setText(text, more || open ? "" : after);
    setText(was, !change ? "" : change.op === "add" ? "new" : `was ${before}`);
  }
}
