import type { ErrorMessage } from "../../shared/protocol.js";
import type { Remote } from "../remote.js";
import { ControlFactory, make, setAttribute } from "./bar/control-factory.js";
import { decisions } from "./bar/decisions.js";
import { Focus } from "./bar/focus.js";
import { Notice } from "./bar/notice.js";
import { containPointer } from "./bar/pointer.js";
import { readiness, rules, voting } from "./bar/policies.js";
import { announcer, caption, countdown, heading, warnings } from "./bar/readout.js";
import { Sender } from "./bar/sender.js";
import { STYLES } from "./bar/styles.js";
import { track } from "./bar/track.js";
import { FROZEN, countingDown, isMoving, makeView, type View } from "./bar/view.js";
import { fill, type BarNames, type BarWords } from "./bar/words.js";
import { BaseElement, define, upgradeProperties } from "./define.js";

const REDRAW_MS = 100;
/** Being permitted any of these loads the rest of the controls. */
const COMMANDS = [
  "back",
  "step",
  "seek",
  "undo",
  "play",
  "speed",
  "mark",
  "stop",
  "save",
  "discard",
  "list",
  "name",
  "propose",
  "call",
  "dismiss",
] as const;

/** What the bar compares from one drawing to the next. */
interface Standing {
  phase: "frozen" | "countdown" | "running";
  hosting: boolean;
}

function standingOf({ remote, status, is }: View): Standing {
  return {
    phase: countingDown(status) ? "countdown" : is(...FROZEN) ? "frozen" : "running",
    hosting: remote.role === "host" || remote.can("seek"),
  };
}

/** `<doover-bar>`: shows everyone where the match stands, and each the controls that they may use. */
export class DoOverBar extends BaseElement {
  readonly #root = this.attachShadow({ mode: "open" });
  readonly #focus = new Focus(this.#root);
  readonly #sender = new Sender(
    () => this.#render(),
    (refusal) =>
      refusal ? this.#notice.show("refusal", this.#explain(refusal)) : this.#notice.clearRefusal(),
  );
  readonly #kit = new ControlFactory({
    seeker: this.#sender.seeker,
    run: async (text, done) => {
      const answer = await this.#sender.run(text);
      if (answer && done) this.#notice.show("done", done);
      return answer;
    },
    render: () => this.#render(),
  });
  readonly #notice = new Notice(this.#kit);
  readonly #panel = this.#buildPanel();
  readonly #stack = make("div", "stack");

  #words: BarWords = {};
  #names: BarNames = {};
  #unsubscribes: (() => void)[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;
  #standing: Standing | undefined;
  #askedForControls = false;

  constructor() {
    super();
    // A constructed sheet needs no exception in the page's content security policy.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLES);
    this.#root.adoptedStyleSheets = [sheet];
    const factory = this.#kit;
    const above = make("div", "above", countdown(factory), this.#notice.node);
    above.setAttribute("part", "notices");
    this.#stack.append(above, this.#panel, announcer(factory));
    this.#stack.hidden = true;
    this.#root.append(this.#stack);
    containPointer(this.#stack);
    upgradeProperties<DoOverBar>(this, ["words", "names", "remote"]);
  }

  /** What `connect(room)` returned. The bar shows nothing without one. */
  get remote(): Remote | undefined {
    return this.#sender.remote;
  }

  set remote(remote: Remote | null | undefined) {
    if (remote === this.#sender.remote) return;
    this.#sender.remote = remote ?? undefined;
    this.#standing = undefined;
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
    const main = factory.group(
      "main",
      heading(factory),
      track(factory),
      caption(factory),
      rules(factory),
      factory.group("controls", decisions(factory)),
    );
    const unheard = factory.text("link", ({ remote, status, say }) => {
      const { handOver } = status;
      if (handOver && handOver !== "gathering") return say(handOver);
      return remote.connected ? this.#sender.stalled && say("stalled") : say("reconnecting");
    });
    const gathering = factory.text(
      "row",
      ({ status, say }) => status.handOver === "gathering" && say("gathering"),
    );
    gathering.setAttribute("role", "status");
    unheard.setAttribute("role", "alert");
    // These are drawn above the controls, which therefore stay where they are when one opens.
    const rows = [warnings(factory), voting(factory), readiness(factory), gathering, unheard];
    const panel = factory.named("bar", factory.group("panel", main, ...rows));
    panel.setAttribute("role", "region");
    panel.setAttribute("part", "panel");
    panel.tabIndex = -1;
    factory.bind((view) => {
      setAttribute(panel, "data-state", view.status.state);
      panel.classList.toggle("pill", !view.is(...FROZEN));
      const opened = panel.querySelector(".main ~ :not([hidden])") !== null;
      panel.classList.toggle("opened", opened);
      panel.classList.toggle("unheard", !unheard.hidden);
      panel.classList.toggle("settling", factory.settling);
    });
    return panel;
  }

  async #loadControls({ say }: View): Promise<void> {
    this.#askedForControls = true;
    try {
      const { addControls } = await import("./bar/controls.js");
      this.#kit.insert(() => addControls(this.#kit, this.#panel));
      this.#render();
    } catch {
      this.#notice.show("fault", say("noControls"));
    }
  }

  /** Listens to the current remote, and only while the element is in a page. */
  #subscribe(): void {
    for (const unsubscribe of this.#unsubscribes.splice(0)) unsubscribe();
    if (this.#sender.remote && this.isConnected) {
      this.#unsubscribes = [
        this.#sender.remote.on("status", () => this.#render()),
        this.#sender.remote.on("error", (error) =>
          this.#notice.show("fault", this.#explain(error)),
        ),
      ];
    }
    this.#render();
  }

  #explain({ code, message }: ErrorMessage): string {
    return fill(this.#words[`error.${code}`] ?? "{message}", { message });
  }

  #render(): void {
    clearTimeout(this.#timer);
    const remote = this.#sender.remote;
    const present =
      remote?.connected || remote?.reconnecting || remote?.status.handOver === "failed";
    this.#stack.toggleAttribute("hidden", !present);
    if (!remote || !present || !this.isConnected) return;
    const view = makeView(remote, this.#words, this.#names, this.#sender.seeker.heldTick);
    if (!this.#askedForControls && COMMANDS.some((name) => remote.can(name)))
      void this.#loadControls(view);
    const [before, now] = [this.#standing, standingOf(view)];
    this.#standing = remote.you === "" ? undefined : now;
    const changed = before !== undefined && before.phase !== now.phase;
    // Someone else's pause or resume also puts a new button under a finger that is on its way.
    if (changed) this.#kit.settle();
    if (before?.hosting === false && now.hosting) this.#notice.show("news", view.say("promoted"));
    const match = now.phase === "frozen" ? "waiting" : changed ? "starting" : "running";
    this.#focus.redraw(() => this.#kit.update(view), match);
    if (isMoving(view.status)) this.#timer = setTimeout(() => this.#render(), REDRAW_MS);
  }
}

define("doover-bar", DoOverBar);

declare global {
  interface HTMLElementTagNameMap {
    "doover-bar": DoOverBar;
  }
}
