import { messageOf } from "../../shared/errors.js";
import type { ErrorMessage, Status, TapeSummary } from "../../shared/protocol.js";
import type { Remote } from "../remote.js";
import { ControlFactory, make, setAttribute } from "./bar/control-factory.js";
import { decisions, marking, saveQuestion, transport } from "./bar/controls.js";
import { Notice } from "./bar/notice.js";
import { proposing, readiness, rules, voting } from "./bar/policies.js";
import { announcer, caption, countdown, heading } from "./bar/readout.js";
import { Seeker } from "./bar/seeker.js";
import { STYLES } from "./bar/styles.js";
import { tapes } from "./bar/tapes.js";
import { track } from "./bar/track.js";
import { FROZEN, isMoving, makeView } from "./bar/view.js";
import { fill, type BarNames, type BarWords } from "./bar/words.js";
import { BaseElement, define, upgradeProperties } from "./define.js";

const REDRAW_MS = 100;
/** Keys that work the bar's controls, which a game listening on the window must not also get. */
const OWN_KEYS = /^(Arrow|Page|Home$|End$|Enter$| $)/;

/** `<doover-bar>`: shows everyone where the match stands, and each the controls that they may use. */
export class DoOverBar extends BaseElement {
  readonly #root = this.attachShadow({ mode: "open" });
  readonly #seeker = new Seeker(
    async (tick) => (await this.#send(`seek ${tick}`)) !== undefined,
    () => this.#render(),
  );
  readonly #kit = new ControlFactory({
    seeker: this.#seeker,
    run: (text, done) => this.#run(text, done),
    render: () => this.#render(),
  });
  readonly #notice = new Notice(this.#kit);
  readonly #panel = this.#buildPanel();
  readonly #stack = make("div", "stack");
  #remote: Remote | undefined;
  #words: BarWords = {};
  #names: BarNames = {};
  #unsubscribes: (() => void)[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;
  #byPointer = false;

  constructor() {
    super();
    // A constructed sheet needs no exception in the page's content security policy.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLES);
    this.#root.adoptedStyleSheets = [sheet];
    const factory = this.#kit;
    this.#stack.append(countdown(factory), this.#notice.node, this.#panel, announcer(factory));
    this.#stack.hidden = true;
    this.#root.append(this.#stack);
    this.#stack.addEventListener("pointerdown", (event) => {
      this.#byPointer = true;
      event.stopPropagation();
    });
    this.#stack.addEventListener("keydown", (event) => {
      this.#byPointer = false;
      const typing = (event.target as Element).matches(".field") && !/^F\d/.test(event.key);
      if (typing || OWN_KEYS.test(event.key)) event.stopPropagation();
    });
    upgradeProperties<DoOverBar>(this, ["words", "names", "remote"]);
  }

  /** What `connect(room)` returned. The bar shows nothing without one. */
  get remote(): Remote | undefined {
    return this.#remote;
  }

  set remote(remote: Remote | null | undefined) {
    if (remote === this.#remote) return;
    this.#remote = remote ?? undefined;
    this.#notice.clear();
    this.#subscribe();
  }

  /** Replacements for any of the bar's words, for another language or the game's own terms. */
  get words(): BarWords {
    return this.#words;
  }

  set words(words: BarWords | null | undefined) {
    this.#words = words ?? {};
    this.#render();
  }

  /** Display names by identity: an object, a map or a function. */
  get names(): BarNames {
    return this.#names;
  }

  set names(names: BarNames | null | undefined) {
    this.#names = names ?? {};
    this.#render();
  }

  connectedCallback(): void {
    this.#subscribe();
  }

  disconnectedCallback(): void {
    this.#subscribe();
  }

  #buildPanel(): HTMLElement {
    const factory = this.#kit;
    const [saved, proposal] = [tapes(factory), proposing(factory)];
    const tools = factory.group("tools", marking(factory), saved.opener, proposal.opener);
    const main = factory.group(
      "main",
      heading(factory),
      track(factory),
      caption(factory),
      rules(factory),
      factory.group("controls", transport(factory), tools, decisions(factory)),
    );
    const rows = [
      voting(factory),
      readiness(factory),
      proposal.row,
      saveQuestion(factory),
      saved.row,
    ];
    const panel = factory.named("bar", factory.group("panel", main, ...rows));
    panel.setAttribute("role", "region");
    panel.setAttribute("part", "panel");
    panel.tabIndex = -1;
    factory.bind((view) => {
      setAttribute(panel, "data-state", view.status.state);
      panel.classList.toggle("pill", !view.is(...FROZEN));
      const opened = rows.some((row) => !row.hidden);
      panel.classList.toggle("opened", opened);
    });
    return panel;
  }

  /** Listens to the current remote, and only while the element is in a page. */
  #subscribe(): void {
    for (const unsubscribe of this.#unsubscribes.splice(0)) unsubscribe();
    if (this.#remote && this.isConnected) {
      this.#unsubscribes = [
        this.#remote.on("status", () => this.#render()),
        this.#remote.on("error", (error) => this.#notice.show("fault", this.#explain(error))),
      ];
    }
    this.#render();
  }

  #explain({ code, message }: ErrorMessage): string {
    return fill(this.#words[`error.${code}`] ?? "{message}", { message });
  }

  /** Waits for the drag's last seek, so that a quick commit lands where the handle was left. */
  async #run(text: string, done?: string): Promise<Status | TapeSummary[] | undefined> {
    const { flight } = this.#seeker;
    if (flight && !(await flight)) return undefined;
    const answer = await this.#send(text);
    if (answer && done) this.#notice.show("done", done);
    return answer;
  }

  async #send(text: string): Promise<Status | TapeSummary[] | undefined> {
    try {
      const answer = await this.#remote?.run(text);
      this.#notice.clearRefusal();
      return answer;
    } catch (error) {
      const { code = "internal" } = error as Partial<ErrorMessage>;
      this.#notice.show("refusal", this.#explain({ code, message: messageOf(error) }));
      return undefined;
    }
  }

  #render(): void {
    clearTimeout(this.#timer);
    const remote = this.#remote;
    this.#stack.toggleAttribute("hidden", !remote?.connected);
    if (!remote?.connected || !this.isConnected) return;
    const focused = this.#root.activeElement;
    this.#kit.update(makeView(remote, this.#words, this.#names, this.#seeker.heldTick));
    if (focused?.closest("[hidden], :disabled")) this.#moveFocus(focused as HTMLElement);
    if (isMoving(remote.status)) this.#timer = setTimeout(() => this.#render(), REDRAW_MS);
  }

  /** A keyboard user goes on to the next sensible control. A pointer's keys go back to the game. */
  #moveFocus(from: HTMLElement): void {
    if (this.#byPointer) return from.blur();
    const shown = (selector: string): HTMLElement | undefined =>
      [...this.#panel.querySelectorAll<HTMLElement>(selector)].find((n) => !n.closest("[hidden]"));
    (shown(".home") ?? shown(".handle") ?? this.#panel).focus();
  }
}

define("doover-bar", DoOverBar);

declare global {
  interface HTMLElementTagNameMap {
    "doover-bar": DoOverBar;
  }
}
