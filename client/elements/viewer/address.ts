import type { Tape } from "doover/tape";
import { plainDigits } from "../../../shared/time.js";
import type { OpenOptions, ViewerModel } from "./model.js";
import { clip } from "./values.js";

/** The page's address, which names the shown moment: `#tape=ID&take=1&tick=300`. */
export class Address {
  /** The hash as it was last read or written, and the tape that it was written for. */
  private hash: string | undefined;
  private tape: Tape | undefined;

  /** A `marker` may stand in for the tick. */
  read(): OpenOptions {
    const fields = new URLSearchParams((this.hash = location.hash).slice(1));
    let complaint: string | undefined;
    const whole = (name: string): number | undefined => {
      const text = fields.get(name)?.trim() ?? "";
      const digits = plainDigits(text).replace(/[\s,_](?=\d{3}\b)/g, "");
      if (/^[+-]?\d{1,15}$/.test(digits)) return Number(digits);
      if (text !== "")
        complaint = `The link's ${name} is "${clip(text, 40)}", which is no whole number, and so is left out.`;
      return undefined;
    };
    const [at, take] = [whole("tick") ?? fields.get("marker") ?? undefined, whole("take")];
    // Whatever this leads to takes the place of the entry that the browser has just made.
    this.tape = undefined;
    return { id: fields.get("tape") ?? undefined, take, at, complaint };
  }

  /** Each tape gets one entry in the browser's history, so that Back returns to the one before. */
  write({ id, take, player, tape }: ViewerModel, linkable: boolean): void {
    // The browser has gone elsewhere, and has yet to say so.
    if (this.hash !== undefined && this.hash !== location.hash) return;
    const fields = new URLSearchParams();
    if (id !== undefined) fields.set("tape", id);
    if (take?.discarded) fields.set("take", String(take.take));
    fields.set("tick", String(player.tick));
    const url = new URL(location.href);
    url.hash = linkable ? String(fields) : "";
    const idBefore = new URLSearchParams(location.hash.slice(1)).get("tape");
    const isAnother = this.tape !== undefined && this.tape !== tape && idBefore !== id;
    if (url.href !== location.href)
      history[isAnother ? "pushState" : "replaceState"](history.state, "", url);
    [this.hash, this.tape] = [location.hash, tape];
  }
}
