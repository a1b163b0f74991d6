import type { BarNames } from "./bar/words.js";
import type { App } from "./console/app.js";
import { BaseElement, define } from "./define.js";
import type { ViewerRenderer } from "./viewer/renderer.js";

/**
 * `<doover-console>`: a referee's view of every match. `url` is where `adminRoutes` is mounted, and
 * with `page` it keeps the open moment in the address and hears keys from anywhere.
 */
export class DoOverConsole extends BaseElement {
  /** Sent with every request, such as `{ authorization: "Bearer …" }`. */
  declare headers?: Record<string, string>;
  /** Display names by identity: an object, a map or a function. */
  declare names?: BarNames;
  /** Draws the game as it looks, in place of the picture that the console finds by itself. */
  declare renderer?: ViewerRenderer;
  #app: Promise<App> | undefined;

  connectedCallback(): void {
    this.#sync();
  }

  disconnectedCallback(): void {
    this.#sync();
  }

  /** The rest is fetched on first use, so that a game with only a bar does not carry it. */
  #sync(): void {
    this.#app ??= import("./console/app.js").then((loaded) => new loaded.App(this));
    void this.#app.then((app) => app.sync());
  }
}

define("doover-console", DoOverConsole);

declare global {
  interface HTMLElementTagNameMap {
    "doover-console": DoOverConsole;
  }
}
