import { DoOverError, openGhost } from "doover/tape";
import type { Ghost, Tape, TapePlayer, TapeSource } from "doover/tape";
import { messageOf } from "../../../shared/errors.js";
import { about } from "./about.js";
import { readAddress, writeAddress } from "./address.js";
import { Deck, type OpenOptions } from "./model.js";
import { button, make, setText, throttled, toggle, withAttributes } from "./dom.js";
import { EventLog } from "./event-log.js";
import { feed } from "./feed.js";
import { acceptFiles } from "./files.js";
import { ghostPanel } from "./ghosts.js";
import { Keys, reclaimFocus } from "./keys.js";
import { Library } from "./library.js";
import { notices } from "./notices.js";
import type { ViewerRenderer } from "./renderer.js";
import { tickReport } from "./report.js";
import { Stage } from "./scene.js";
import { STYLES } from "./styles.js";
import { tabs } from "./tabs.js";
import { timeline } from "./timeline.js";
import { transport } from "./transport.js";
import { StateTree } from "./tree.js";

/** Safari refuses more than 100 changes of the address in 30 seconds. */
const ADDRESS_MS = 350;

/** All of `<doover-viewer>` but its thin shell: it lays out the parts, and feeds them tapes. */
export class App {
  private readonly deck = new Deck();
  private readonly stage = new Stage(this.deck);
  private readonly library = new Library(this.deck);
  private readonly frame = withAttributes(make("div", "viewer empty"), { tabindex: -1 });
  private readonly listButton = toggle("Tapes", true, (on) => this.showList(on));
  private readonly keys: Keys;
  private attached: AbortController | undefined;
  private seen: { src: string | null; list: string | null } = { src: null, list: null };
  /** The tape that `src` gave, which a link can lead back to as it can to a listed one. */
  private fromSrc: Tape | undefined;
  private following = 0;

  constructor(private readonly host: HTMLElement) {
    const { deck, frame, stage } = this;
    const chooseFile = acceptFiles(frame, (files) => this.takeFiles(files));
    const log = new EventLog(deck);
    const tree = new StateTree(deck);
    const panels = [tree, tickReport(deck), feed(deck, log), ghostPanel(deck, chooseFile)];
    const side = tabs(deck, [...panels, about(deck)]);
    this.keys = new Keys(deck, stage, () => {
      side.show(tree);
      tree.search.focus();
    });
    const [title, badge] = [make("b", "name"), make("span", "badge")];
    const header = make(
      "div",
      "header",
      make("span", "brand", "DoOver"),
      this.listButton,
      make("span", "heading", title, badge),
      button("Open a file", chooseFile),
      button("Keys", () => this.keys.help.showModal()),
    );
    const welcome = make("p", "welcome", make("b", "", "No tape is open."), "Drop one here.");
    const middle = make("div", "middle", notices(deck), welcome, stage.node);
    const footer = make("div", "footer", transport(deck), timeline(deck, log));
    frame.append(header, make("div", "body", this.library.node, middle, side.node), footer);
    frame.append(this.keys.help);
    this.listButton.hidden = this.library.node.hidden = true;

    deck.on("take", () => {
      frame.classList.remove("empty");
      frame.classList.toggle("discarded", Boolean(deck.take?.discarded));
      setText(title, deck.title);
      setText(badge, deck.take?.discarded ? `Discarded take ${deck.player.take}` : "");
    });
    deck.on(
      "frame",
      throttled(ADDRESS_MS, () => this.keepAddress()),
    );
    frame.addEventListener("keydown", (event) => this.keys.press(event));
    reclaimFocus(frame);

    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLES);
    const shadow = host.attachShadow({ mode: "open" });
    shadow.adoptedStyleSheets = [sheet];
    shadow.append(frame);
  }

  private get isPage(): boolean {
    return this.host.isConnected && this.host.hasAttribute("page");
  }

  useRenderer(renderer: ViewerRenderer | undefined): void {
    this.stage.useRenderer(renderer);
  }

  async open(source: TapeSource | Tape, options: OpenOptions = {}): Promise<TapePlayer> {
    await this.deck.open(source, { at: options.at, take: options.take });
    return this.deck.player;
  }

  async addGhost(source: TapeSource | Ghost): Promise<void> {
    const ghost = Object(source).frames ? (source as Ghost) : await openGhost(source as TapeSource);
    if (!this.deck.tape) {
      throw new DoOverError("wrong_state", "A ghost is laid over a tape. Open a tape first.");
    }
    this.deck.ghosts.add(ghost);
    this.deck.emit("ghosts");
  }

  /** Catches up with the element: whether it is in a page, and its attributes. */
  async sync(): Promise<void> {
    const { host, seen, library } = this;
    this.attached?.abort();
    if (!host.isConnected) return this.deck.player.pause();
    if (this.isPage) {
      const { signal } = (this.attached = new AbortController());
      window.addEventListener("keydown", (event) => this.keys.press(event), { signal });
      window.addEventListener("hashchange", () => void this.followAddress(), { signal });
    }
    const { src, list } = (this.seen = {
      src: host.getAttribute("src"),
      list: host.getAttribute("list"),
    });
    if (list !== seen.list) {
      if (list) await library.load(list);
      this.listButton.hidden = !list;
      const roomy = library.tapes.length > 1 && host.clientWidth > 1000;
      this.showList(Boolean(list) && (roomy || library.tapes.length === 0));
    }
    if (src !== seen.src) this.fromSrc = undefined;
    if (src !== seen.src || (list !== seen.list && !this.deck.tape)) await this.followAddress();
  }

  private showList(shown: boolean): void {
    const { library, listButton } = this;
    // The folder may have gained tapes since it was last shown.
    if (shown && library.node.hidden && this.deck.tape) void library.load();
    library.node.hidden = !shown;
    listButton.ariaPressed = String(shown);
  }

  /** Opens what the address names, or else `src`, or else the newest tape. */
  private async followAddress(): Promise<void> {
    const { deck, library, seen } = this;
    const link = this.isPage ? readAddress() : {};
    const id = seen.list ? (link.id ?? (seen.src ? undefined : library.tapes[0]?.id)) : undefined;
    this.following++;
    try {
      if (id !== undefined && deck.tape && id === deck.id) await deck.open(deck.tape, link);
      else if (id !== undefined) await library.open(id, link);
      else if (seen.src) {
        await deck.open(this.fromSrc ?? seen.src, { at: link.at, take: link.take });
        if (this.seen.src === seen.src) this.fromSrc = deck.tape;
      }
    } catch {
      // The deck has said why.
    } finally {
      this.following--;
    }
  }

  private keepAddress(): void {
    const { deck } = this;
    const linkable = deck.id !== undefined || deck.tape === this.fromSrc;
    if (this.isPage && this.following === 0) writeAddress(deck, linkable);
  }

  /** Files are told apart by what they hold. Ghosts come last, to lie over a tape dropped with them. */
  private async takeFiles(files: File[]): Promise<void> {
    const { deck } = this;
    const ghosts: File[] = [];
    for (const file of files) {
      const start = await file.slice(1, 6).text().catch(messageOf);
      if (start === "GHOST") ghosts.push(file);
      else await deck.open(file, { title: file.name }).catch(() => undefined);
    }
    for (const file of ghosts) {
      await this.addGhost(file).then(
        () => deck.say("ghost"),
        (error: unknown) => deck.say("ghost", `Cannot add ${file.name}. ${messageOf(error)}`),
      );
    }
  }
}
