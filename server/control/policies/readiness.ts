import { DoOverError } from "../../../shared/errors.js";
import type { Status } from "../../../shared/protocol.js";
import type { Commander, InTurn } from "../caller.js";
import type { Machine } from "../control-state.js";
import type { Members } from "./members.js";

/** Resumes once every side has said that it is ready. */
export class Readiness {
  private readonly said = new Set<string>();

  constructor(
    private readonly machine: Machine,
    private readonly members: Members,
    private readonly inTurn: InTurn,
  ) {
    // Whoever was ready for one position has not agreed to another.
    machine.watchers.add(() => this.said.clear());
  }

  status(): Status["ready"] {
    const { phase, core } = this.machine;
    if (!core.settings.resumeWhenReady || phase.state !== "paused" || phase.countdown) return;
    const sides = [...new Set(this.members.players().map((one) => this.members.sideOf(one)))];
    return {
      ready: sides.filter((side) => this.said.has(side)),
      waiting: sides.filter((side) => !this.said.has(side)),
    };
  }

  say({ member }: Commander): void {
    if (!member) {
      const message = "Only a player can be ready. Use `resume` to go on without waiting.";
      throw new DoOverError("unauthorized", message);
    }
    this.said.add(this.members.sideOf(member));
    this.count();
  }

  count(): void {
    const { machine } = this;
    const status = (): Status["ready"] => this.status();
    if (!status()) return;
    this.inTurn(function* (run) {
      const { ready = [], waiting = [] } = status() ?? {};
      if (ready.length === 0 || waiting.length > 0) machine.announce();
      else yield* run({ name: "resume", args: [] }, "every side is ready");
    });
  }
}
