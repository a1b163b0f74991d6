import { Arena } from "../../../../server/demo/arena.js";

/** The demo, with rounds enough for one game to last five minutes. */
export class LongArena extends Arena {
  override createMatch() {
    const match = super.createMatch();
    (match as any).settings.rounds = 100;
    return match;
  }
}
