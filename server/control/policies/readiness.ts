import { DoOverError } from "../../../shared/errors.js";
import type { Status } from "../../../shared/protocol.js";
import type { Enqueue, Member } from "../caller.js";
import type { ControlState } from "../control-state.js";
import type { Members } from "./members.js";

/** Resumes once every side has said that it is ready. */
export class Readiness {
  private readonly said = new Set<string>();

  constructor(
    private readonly control: ControlState,
    private readonly members: Members,
    private readonly enqueue: Enqueue,
  ) {
    // Whoever was ready for one position has not agreed to another.
    control.watchers.add(() => this.said.clear());
  }

  status(): Status["ready"] {
    const { stateData, context } = this.control;
    if (!context.settings.resumeWhenReady || stateData.state !== "paused" || stateData.countdown)
      return;
    const sides = [...new Set(this.members.players().map((one) => this.members.sideOf(one)))];
    return {
      ready: sides.filter((side) => this.said.has(side)),
      waiting: sides.filter((side) => !this.said.has(side)),
    };
  }

  say(member: Member | undefined): void {
    if (!member) {
      const message = "Only a player can be ready. Use `resume` to go on without waiting.";
      throw new DoOverError("unauthorized", message);
    }
    this.said.add(this.members.sideOf(member));
    this.count();
  }

  count(): void {
    const { control } = this;
    const status = (): Status["ready"] => this.status();
    if (!status()) return;
    this.enqueue(function* (run) {
      const { ready = [], waiting = [] } = status() ?? {};
      if (ready.length === 0 || waiting.length > 0) control.announce();
      else yield* run({ name: "resume", args: [] }, "every side is ready");
    });
  }
}
