import { REASON, type HandOverContext } from "./context.js";
import type { Manifest } from "./manifest.js";

/** The pause in which a new room waits for its players, and what follows it. */
export class Gathering {
  private readonly timer: NodeJS.Timeout;

  /** `onPlay` is called when play goes on, by which time the absent have left. */
  constructor(
    private readonly room: HandOverContext,
    private readonly manifest: Manifest,
    private readonly onPlay: () => void,
  ) {
    const { driver, control, settings } = room;
    const { stateData } = control;
    const { pause } = manifest.sequel;
    driver.room.autoDispose = false;
    room.policies.adoptCalls(manifest.calls ?? [], manifest.tape);
    if (pause && stateData.state === "paused") control.enter({ ...stateData, pausedBy: pause.by });
    this.timer = setTimeout(() => this.goOn(), settings.joinSeconds * 1000);
    control.watchers.add(this.follow);
  }

  /** The room is recording only until play goes on. */
  get isBorrowingTape(): boolean {
    return this.manifest.sequel.dropsTape && this.room.control.watchers.has(this.follow);
  }

  /** Everyone is back, or has had their time. */
  goOn(): void {
    const { driver, control, match, gateway, policies } = this.room;
    const { sequel, room: carried } = this.manifest;
    if (control.handOver !== "gathering") return;
    // Playing on would only put everyone's leaving on the tape.
    if (!gateway.anyoneHere && carried.autoDispose) {
      control.handOver = "failed";
      this.stop();
      driver.dropReservations();
      return void setImmediate(() => void driver.room.disconnect());
    }
    this.end();
    match.enqueue(function* (run) {
      if (sequel.pause) policies.pauses.limit(sequel.pause.endsInMs);
      else if (control.state === "paused") yield* run({ name: "resume", args: [] }, REASON);
      control.announce();
    });
  }

  /** The room is closing, or its match is moving on. */
  stop(): void {
    clearTimeout(this.timer);
    this.room.control.watchers.delete(this.follow);
  }

  private end(): void {
    const { driver, control } = this.room;
    clearTimeout(this.timer);
    control.handOver = undefined;
    driver.room.autoDispose = this.manifest.room.autoDispose;
  }

  private readonly follow = (): void => {
    const { control, match } = this.room;
    const { stateData } = control;
    // Whoever resumes or rewinds has taken the pause over.
    if (control.handOver && (stateData.state !== "paused" || stateData.countdown)) this.end();
    if (control.frozen) return;
    this.stop();
    this.onPlay();
    if (!this.manifest.sequel.dropsTape) return;
    match.enqueue(function* (run) {
      if (control.state !== "recording") return;
      yield* run({ name: "stop", args: [] }, REASON);
      const discarding = yield* run({ name: "discard", args: [] }, REASON);
      Promise.resolve(discarding).catch((error: unknown) => match.reporter.fault(error));
    });
  };
}
