import {
  DoOverError,
  openGhost,
  type Ghost,
  type Tape,
  type TapePlayer,
  type TapeSource,
} from "doover/tape";
import { messageOf } from "../../../shared/errors.js";
import { about } from "./about.js";
import { Address } from "./address.js";
import { button, make, setText, throttled, toggle, withAttributes } from "./dom.js";
import { EventLog } from "./event-log.js";
import { feed } from "./feed.js";
import { acceptFiles } from "./files.js";
import { ghostPanel } from "./ghosts.js";
import { Keys, reclaimFocus } from "./keys.js";
import { Library } from "./library.js";
import { ViewerModel, type OpenOptions } from "./model.js";
import { notices } from "./notices.js";
import type { ViewerRenderer } from "./renderer.js";
import { tickReport } from "./report.js";
import { Scene } from "./scene.js";
import { STYLES } from "./styles.js";
import { tabs } from "./tabs.js";
import { timeline } from "./timeline.js";
import { transport } from "./transport.js";
import { StateTree } from "./tree.js";

/** Safari refuses more than 100 changes of the address in 30 seconds. */
const ADDRESS_MS = 350;

/** All of `<doover-viewer>` but its thin shell: it lays out the parts, and feeds them tapes. */
export class App {
  private readonly model = new ViewerModel();
  private readonly scene = new Scene(this.model);
  private readonly library = new Library(this.model);
  private readonly frame = withAttributes(make("div", "viewer empty"), { tabindex: -1 });
  private readonly listButton = toggle("Tapes", true, (on) => this.showList(on));
  private readonly address = new Address();
  private readonly keys: Keys;
  private attached: AbortController | undefined;
  private seen: { src: string | null; list: string | null } = { src: null, list: null };
  /** The tape that `src` gave, which a link can lead back to as it can to a listed one. */
  private fromSrc: Tape | undefined;
  private following = 0;

  constructor(private readonly host: HTMLElement) {
    const { model, frame, scene } = this;
    const chooseFile = acceptFiles(frame, (files) => this.takeFiles(files));
    const log = new EventLog(model);
    const tree = new StateTree(model);
    const panels = [tree, tickReport(model), feed(model, log), ghostPanel(model, chooseFile)];
    const side = tabs(model, [...panels, about(model, this.library)]);
    this.keys = new Keys(model, scene, () => {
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
    const middle = make("div", "middle", notices(model), welcome, scene.node);
    const footer = make("div", "footer", transport(model), timeline(model, log));
    frame.append(header, make("div", "body", this.library.node, middle, side.node), footer);
    frame.append(this.keys.help);
    this.listButton.hidden = this.library.node.hidden = true;

    const showBadge = (): void =>
      setText(
        badge,
        model.take?.discarded ? `Discarded take ${model.player.take}` : model.isLive ? "Live" : "",
      );
    model.on("take", () => {
      frame.classList.remove("empty");
      frame.classList.toggle("discarded", Boolean(model.take?.discarded));
      setText(title, model.title);
      showBadge();
      this.keepAddress();
    });
    model.on("grown", showBadge);
    model.on(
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
    this.scene.useRenderer(renderer);
  }

  async open(source: TapeSource | Tape, options: OpenOptions = {}): Promise<TapePlayer> {
    await this.model.open(source, { at: options.at, take: options.take });
    return this.model.player;
  }

  async addGhost(source: TapeSource | Ghost): Promise<void> {
    const ghost = Object(source).frames ? (source as Ghost) : await openGhost(source as TapeSource);
    if (!this.model.tape) {
      throw new DoOverError("wrong_state", "A ghost is laid over a tape. Open a tape first.");
    }
    this.model.ghosts.add(ghost);
    this.model.emit("ghosts");
  }

  /** Catches up with the element: whether it is in a page, and its attributes. */
  async sync(): Promise<void> {
    const { host, seen, library } = this;
    this.attached?.abort();
    if (!host.isConnected) return this.model.player.pause();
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
    if (src !== seen.src || (list !== seen.list && !this.model.tape)) await this.followAddress();
  }

  private showList(shown: boolean): void {
    const { library, listButton } = this;
    // The folder may have gained tapes since it was last shown.
    if (shown && library.node.hidden && this.model.tape) void library.load();
    library.node.hidden = !shown;
    listButton.ariaPressed = String(shown);
  }

  /** Opens what the address names, or else `src`, or else the newest tape. */
  private async followAddress(): Promise<void> {
    const { model, library, seen } = this;
    const link = this.isPage ? this.address.read() : {};
    const id = seen.list ? (link.id ?? (seen.src ? undefined : library.tapes[0]?.id)) : undefined;
    this.following++;
    try {
      if (id !== undefined && model.tape && id === model.id) await model.open(model.tape, link);
      else if (id !== undefined) await library.open(id, link);
      else if (seen.src) {
        await model.open(this.fromSrc ?? seen.src, { ...link, id: undefined });
        if (this.seen.src === seen.src) this.fromSrc = model.tape;
      }
    } catch {
      // The model has said why.
    } finally {
      this.following--;
      this.keepAddress();
    }
  }

  private keepAddress(): void {
    const { model } = this;
    const linkable = model.id !== undefined || model.tape === this.fromSrc;
    if (this.isPage && model.tape && this.following === 0) this.address.write(model, linkable);
  }

  /** Files are told apart by what they hold. Ghosts come last, to lie over a tape dropped with them. */
  private async takeFiles(files: File[]): Promise<void> {
    const { model } = this;
    const ghosts: File[] = [];
    for (const file of files) {
      const start = await file.slice(1, 6).text().catch(messageOf);
      if (start === "GHOST") ghosts.push(file);
      else await model.open(file, { title: file.name }).catch(() => undefined);
    }
    for (const file of ghosts) {
      await this.addGhost(file).then(
        () => model.say("ghost"),
        (error: unknown) => model.say("ghost", `Cannot add ${file.name}. ${messageOf(error)}`),
      );
    }
  }
}
