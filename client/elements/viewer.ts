import type { Ghost, Position, Tape, TapePlayer, TapeSource } from "doover/tape";
import { BaseElement, define, upgradeProperties } from "./define.js";
import type { App } from "./viewer/app.js";
import type { ViewerRenderer } from "./viewer/renderer.js";

/**
 * `<doover-viewer>`: plays and inspects tapes. `src` is a tape's URL, `list` is where `tapeRoutes` is
 * mounted, and with `page` it keeps the tape and tick in the address and hears keys from anywhere.
 */
export class DoOverViewer extends BaseElement {
  static readonly observedAttributes = ["src", "list"];
  #app: Promise<App> | undefined;
  #renderer: ViewerRenderer | undefined;

  /** Draws the game as it looks, in place of the picture that the viewer finds by itself. */
  get renderer(): ViewerRenderer | undefined {
    return this.#renderer;
  }

  set renderer(renderer: ViewerRenderer | undefined) {
    this.#renderer = renderer;
    void this.#app?.then((app) => app.useRenderer(renderer));
  }

  /** Shows a tape, and resolves with its player. A failure is shown, and rejects. */
  async open(
    source: TapeSource | Tape,
    options?: { at?: Position; take?: number },
  ): Promise<TapePlayer> {
    return (await this.#load()).open(source, options);
  }

  /** Lays a ghost, or a ghost's file, over the open tape. */
  async addGhost(source: TapeSource | Ghost): Promise<void> {
    return (await this.#load()).addGhost(source);
  }

  connectedCallback(): void {
    upgradeProperties<DoOverViewer>(this, ["renderer"]);
    void this.#load().then((app) => app.sync());
  }

  disconnectedCallback(): void {
    void this.#app?.then((app) => app.sync());
  }

  attributeChangedCallback(): void {
    void this.#app?.then((app) => app.sync());
  }

  /** The rest is fetched on first use, so that a game with only a bar does not carry it. */
  #load(): Promise<App> {
    return (this.#app ??= import("./viewer/app.js").then(({ App }) => {
      const app = new App(this);
      app.useRenderer(this.#renderer);
      return app;
    }));
  }
}

define("doover-viewer", DoOverViewer);

declare global {
  interface HTMLElementTagNameMap {
    "doover-viewer": DoOverViewer;
  }
}
