import "../bar.js";
import { isolate, lookUpName } from "../bar/words.js";
import type { DoOverConsole } from "../console.js";
import {
  button,
  make,
  named,
  setAttribute,
  setText,
  throttled,
  withAttributes,
} from "../viewer/dom.js";
import { EventLog } from "../viewer/event-log.js";
import { feed } from "../viewer/feed.js";
import { Keys, reclaimFocus } from "../viewer/keys.js";
import { ViewerModel } from "../viewer/model.js";
import { notices } from "../viewer/notices.js";
import { Scene } from "../viewer/scene.js";
import { STYLES as VIEWER_STYLES } from "../viewer/styles.js";
import { tabs, type Panel } from "../viewer/tabs.js";
import { timeline } from "../viewer/timeline.js";
import { transport } from "../viewer/transport.js";
import { StateTree } from "../viewer/tree.js";
import { clip, plural } from "../viewer/values.js";
import { addressOf, readAddress } from "./address.js";
import { Api, poll } from "./api.js";
import type { Context, OpenMatch, Place } from "./context.js";
import { FinishedMatchPanel } from "./finished-match.js";
import { LiveList } from "./live-list.js";
import { LiveMatchPanel } from "./live-match.js";
import { Look } from "./look.js";
import { STYLES } from "./styles.js";
import { TapeList } from "./tape-list.js";

const LIST_MS = 2000;
/** Safari refuses more than 100 changes of the address in 30 seconds. */
const ADDRESS_MS = 350;
const COPIED_MS = 2000;

const scrollingPanel = (title: string): Panel => ({
  title,
  node: withAttributes(make("div", "scroll"), { tabindex: 0 }),
  refresh: () => undefined,
});

/** All of `<doover-console>` but its thin shell: it lays out the parts, and opens one match at a time. */
export class App implements Context {
  private readonly model = new ViewerModel();
  readonly api: Api;
  readonly look = new Look(this.model, (loading) => this.lookChanged(loading));
  private readonly scene = new Scene(this.model);
  private readonly keys: Keys;
  private readonly live = new LiveList(this);
  private readonly finished = new TapeList(this);
  private readonly listButtons = {
    live: button("Live", () => this.showList("live")),
    finished: button("Finished", () => this.showList("finished")),
  };
  private readonly frame = withAttributes(make("div", "viewer console blind"), { tabindex: -1 });
  private readonly title = make("span", "heading");
  private readonly welcome = make("p", "welcome");
  private readonly waiting = withAttributes(make("span", "waiting"), { role: "status" });
  private readonly actions = make("div", "actions");
  private readonly side = named("Ruling", make("section", "aside"));
  private readonly panels = { facts: scrollingPanel("Match"), log: scrollingPanel("Audit log") };
  private readonly copyButton = button("Copy link", () => this.copyLink(), "sighted");
  private readonly keepAddress = throttled(ADDRESS_MS, () => {
    if (this.isPage && this.match) history.replaceState(history.state, "", addressOf(this.place));
  });
  private match: OpenMatch | undefined;
  private attached: AbortController | undefined;

  constructor(private readonly host: DoOverConsole) {
    const { model, frame, scene, panels, listButtons } = this;
    this.api = new Api(host);
    const events = new EventLog(model);
    const tree = new StateTree(model);
    const inspector = tabs(model, [panels.facts, panels.log, tree, feed(model, events)]);
    this.keys = new Keys(model, scene, () => {
      inspector.show(tree);
      tree.search.focus();
    });
    const clipButton = button("Download clip", () => this.downloadClip(), "sighted");
    const header = make(
      "div",
      "header",
      make("span", "brand", "DoOver"),
      this.waiting,
      this.title,
      this.copyButton,
      clipButton,
      button("Keys", () => this.keys.help.showModal()),
    );
    const choice = make("div", "tabs", listButtons.live, listButtons.finished);
    const lists = named(
      "Matches",
      make("nav", "matches", choice, this.live.node, this.finished.node),
    );
    const footer = make("div", "footer", transport(model), timeline(model, events));
    const middle = make(
      "section",
      "middle",
      notices(model),
      this.welcome,
      this.look.node,
      scene.node,
      footer,
    );
    // Otherwise the keyboard would have to pass every other match on its way to this one.
    middle.tabIndex = -1;
    lists.addEventListener("click", ({ target }) => {
      if ((target as Element).matches(".rows button")) middle.focus();
    });
    this.side.append(this.actions, inspector.node);
    frame.append(
      header,
      make("div", "body", lists, named("Private look", middle), this.side),
      this.keys.help,
    );
    frame.addEventListener("keydown", this.press);
    reclaimFocus(frame);
    model.on("frame", () => {
      this.match?.refresh();
      this.keepAddress();
    });

    const shadow = host.attachShadow({ mode: "open" });
    shadow.adoptedStyleSheets = [VIEWER_STYLES, STYLES].map((text) => {
      const sheet = new CSSStyleSheet();
      sheet.replaceSync(text);
      return sheet;
    });
    shadow.append(frame);
    this.showList("live");
  }

  readonly nameOf = (identity: string): string =>
    isolate(clip(lookUpName(this.host.names ?? {}, identity) || identity));

  /** Catches up with whether the element is in a page. Outside one it asks the server nothing. */
  sync(): void {
    const { host } = this;
    this.attached?.abort();
    this.copyButton.hidden = !this.isPage;
    if (!host.isConnected) return this.open({});
    const { signal } = (this.attached = new AbortController());
    void poll(signal, LIST_MS, () => this.live.load().then(() => this.countCalls()));
    this.open(this.isPage ? readAddress() : {});
    if (!this.isPage) return;
    window.addEventListener("keydown", this.press, { signal });
    // The event comes late, and by then `keepAddress` may have put the old address back.
    window.addEventListener("hashchange", ({ newURL }) => this.open(readAddress(newURL)), {
      signal,
    });
  }

  open(place: Place): void {
    const { room, tape } = place;
    this.match?.close();
    this.match = undefined;
    this.scene.useRenderer(this.host.renderer);
    this.look.clear();
    if (room) this.match = new LiveMatchPanel(this, room, place);
    else if (tape)
      this.match = new FinishedMatchPanel(this, tape, place, (kept) =>
        this.finished.markKept(tape, kept),
      );
    const { match } = this;
    const put = (into: HTMLElement, node?: HTMLElement): void => into.replaceChildren(node ?? "");
    put(this.title, match?.title);
    put(this.actions, match?.actions);
    put(this.panels.facts.node, match?.facts);
    put(this.panels.log.node, match?.log);
    this.side.hidden = !match;
    this.live.markCurrent(room);
    this.finished.markCurrent(room ? undefined : tape);
    this.lookChanged(false);
  }

  /** The last match's tape is still in the viewer while none is shown, and must not be played. */
  private readonly press = (event: KeyboardEvent): void => {
    if (this.look.footage || event.key === "?") this.keys.press(event);
  };

  private get isPage(): boolean {
    return this.host.isConnected && this.host.hasAttribute("page");
  }

  private get place(): Place {
    return { ...this.match?.place, tick: this.look.footage && this.look.tick };
  }

  private showList(name: "live" | "finished"): void {
    for (const other of ["live", "finished"] as const) {
      this[other].node.hidden = other !== name;
      setAttribute(this.listButtons[other], "aria-pressed", other === name);
    }
    if (name === "finished") void this.finished.load();
  }

  /** Calls are counted where they are seen from either list, and from another tab of the browser. */
  private countCalls(): void {
    const count = this.live.matches.reduce(
      (sum, { status }) => sum + (status?.calls?.length ?? 0),
      0,
    );
    setText(this.waiting, count > 0 ? `${plural(count, "call")} waiting` : "");
    if (this.isPage)
      document.title = document.title.replace(/^(\(\d+\) )?/, count > 0 ? `(${count}) ` : "");
  }

  private lookChanged(loading: boolean): void {
    this.frame.classList.toggle("blind", !this.look.footage);
    this.frame.classList.toggle("loading", loading);
    const idle = [make("b", "", "Choose a match."), "You can look through it while it plays on."];
    this.welcome.replaceChildren(...(loading ? ["Loading…"] : this.match ? [] : idle));
    this.match?.refresh();
    this.model.wake();
  }

  private async copyLink(): Promise<void> {
    const link = addressOf(this.place);
    try {
      await navigator.clipboard.writeText(link);
      setText(this.copyButton, "Copied");
      setTimeout(() => setText(this.copyButton, "Copy link"), COPIED_MS);
    } catch {
      this.model.say("link", `The browser would not copy the link. It is ${link}`);
    }
  }

  private downloadClip(): Promise<void> {
    const { tape, room } = this.place;
    return this.look.downloadClip(tape ?? room ?? "clip");
  }
}
