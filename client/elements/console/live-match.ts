import type { CommandAnswer, LiveMatch, Participant, Seen } from "../../../shared/admin.js";
import { marksCall } from "../../../shared/calls.js";
import { DoOverError, messageOf } from "../../../shared/errors.js";
import { limits } from "../../../shared/limits.js";
import type { Call, Status } from "../../../shared/protocol.js";
import { formatTime } from "../../../shared/time.js";
import { connect } from "../../remote.js";
import { isolate } from "../bar/words.js";
import {
  button,
  facts,
  make,
  named,
  setAttribute,
  setText,
  withAttributes,
} from "../viewer/dom.js";
import { clip, plural } from "../viewer/values.js";
import { AdminRoom } from "./admin-room.js";
import { poll } from "./api.js";
import { auditCells } from "./audit-log.js";
import type { Context, OpenMatch, Place } from "./context.js";
import type { Footage } from "./look.js";
import { Rows, redraw } from "./rows.js";
import { fieldsOf, stateBadge } from "./wording.js";

const POLL_MS = 750;
const REPLACED =
  "A do-over or a new recording has replaced the take that you are looking at. Catch up to see the new one.";

type Answered = LiveMatch & { status: Status };
/** A take of this match, and its tape. */
type Take = Footage & { takeId: LiveMatch["takeId"]; place: Place };

/** A match that is being played: its calls, what its players are shown, and the referee's say in that. */
export class LiveMatchPanel implements OpenMatch {
  readonly title = make("span", "heading");
  readonly actions: HTMLElement;
  readonly facts = make("div");
  readonly log = make("div", "log");
  private readonly closed = new AbortController();
  private readonly room = new AdminRoom((command, seen) => this.post(command, seen));
  private readonly remote = connect(this.room);
  private match: Answered | undefined;
  /** The one that is being played, as far as is known. */
  private take: Take | undefined;
  private mustCatchUp = false;
  private readonly reason = withAttributes(make("input", "field"), {
    maxlength: limits.commandLength,
    autocomplete: "off",
  });
  private readonly showButton = button("", () => this.showToPlayers(), "primary");
  private readonly catchUp = button(
    "Catch up",
    () => this.take && this.context.look.show(this.take),
  );
  private readonly joinButton = button(
    "See it too",
    () => this.take && this.context.look.show(this.take, this.remote.status.tick),
  );
  private readonly ruling: HTMLElement;
  private readonly calls = new Rows<Call>(
    make("div", "calls"),
    ({ id }) => `${id}`,
    (call) => this.callCard(call),
  );

  constructor(
    private readonly context: Context,
    private readonly roomId: string,
    private readonly wanted: Place,
  ) {
    const bar = make("doover-bar");
    bar.names = context.nameOf;
    bar.remote = this.remote;
    bar.words = { reconnecting: "The room does not answer. Trying again…" };
    this.ruling = make(
      "div",
      "ruling",
      make("label", "", "Reason, for the audit log", this.reason),
      make("div", "buttons", this.showButton, this.catchUp),
      make("div", "shared", make("h2", "", "What the players see"), this.joinButton),
      bar,
    );
    this.ruling.hidden = true;
    this.actions = make(
      "div",
      "",
      named("Calls", withAttributes(this.calls.node, { role: "group" })),
      this.ruling,
    );
    this.title.append(make("b", "name", roomId));
    void poll(this.closed.signal, POLL_MS, () => this.load());
  }

  get place(): Place {
    return { room: this.roomId, ...this.lookedAt?.place };
  }

  close(): void {
    this.closed.abort();
    this.remote.close();
  }

  /** The look has moved, or the match has. */
  refresh(): void {
    const { lookedAt, context, match } = this;
    const { tick, timeMs, tape } = context.look.model.player;
    const isCurrent = lookedAt !== undefined && lookedAt.takeId === match?.takeId;
    const isLive = ["recording", "paused", "scrubbing"].includes(match?.status.state ?? "");
    setText(this.showButton, `Show ${lookedAt ? formatTime(timeMs) : "it"} to the players`);
    setAttribute(this.showButton, "aria-disabled", !isCurrent || !isLive);
    const seenMs = (tape?.info.firstTimeMs ?? 0) + (tape?.info.durationMs ?? 0);
    const behind = isCurrent && match ? Math.floor((match.status.headTimeMs - seenMs) / 1000) : 0;
    setText(this.catchUp, behind > 0 ? `Catch up ${behind} s` : "Catch up");
    setAttribute(this.catchUp, "aria-disabled", !this.take);
    const { status } = this.remote;
    this.joinButton.hidden = status.state !== "scrubbing";
    setAttribute(this.joinButton, "aria-disabled", isCurrent && status.tick === tick);
  }

  private get lookedAt(): Take | undefined {
    // The look is cleared whenever another match is opened.
    return this.context.look.footage as Take | undefined;
  }

  private say(topic: string, text?: string): void {
    if (!this.closed.signal.aborted) this.context.look.model.say(topic, text);
  }

  private async load(): Promise<void> {
    const { room, roomId } = this;
    const { turn } = room;
    const answer = await this.context.api
      .matches(roomId)
      .catch((error: unknown) => messageOf(error));
    if (this.closed.signal.aborted || turn !== room.turn) return;
    if (typeof answer === "string") {
      room.heard();
      return this.say("room", `Cannot follow this match. ${answer}`);
    }
    const match = answer.find((other) => other.roomId === roomId);
    if (!match) return this.gone();
    room.heard(match);
    this.drawTitle(match);
    const silence = `This room's process, ${match.processId}, does not answer. What is shown may be out of date.`;
    this.say("room", match.status ? undefined : silence);
    if (match.status) this.update(match as Answered);
  }

  private update(match: Answered): void {
    const { context, wanted } = this;
    const isFirst = !this.match;
    const { takeId, status, audit = [] } = (this.match = match);
    const isViewable = status.state !== "idle" && status.state !== "reviewing";
    const isNewTake = takeId !== this.take?.takeId;
    if (isNewTake) this.take = isViewable ? this.takeOf(match) : undefined;
    this.ruling.hidden = false;
    this.calls.show(status.calls ?? []);
    redraw(this.facts, ...this.describe(match));
    const lines = audit.map((entry) => make("div", "", ...auditCells(entry, context.nameOf)));
    redraw(
      this.log,
      ...lines.reverse(),
      audit.length === 0 && make("p", "hint", "No commands yet."),
    );

    if (isFirst && wanted.tape && (wanted.tape !== status.tapeId || wanted.take !== status.take))
      return context.open({ ...wanted, room: undefined });
    const call = status.calls?.find((one) => this.isInWindow(one));
    if (this.take && isNewTake && (!this.lookedAt || this.mustCatchUp)) {
      this.mustCatchUp = false;
      void context.look.show(this.take, isFirst ? (wanted.tick ?? call?.tick) : undefined);
    } else if (!isViewable) {
      const why = status.state === "idle" ? "not being recorded" : "reviewing a tape";
      this.say("take", `This room is ${why}, so there is no live play to look at.`);
    } else if (isNewTake) this.say("take", this.lookedAt?.takeId === takeId ? undefined : REPLACED);
    context.look.refresh();
    this.refresh();
  }

  private takeOf(match: Answered): Take {
    const { takeId, status } = match;
    return {
      takeId,
      place: { tape: status.tapeId ?? undefined, take: status.take },
      fetch: (tick) => this.context.api.look("rooms", this.roomId, { tick, takeId }),
      extent: () => {
        if (this.match && this.match.takeId === takeId) match = this.match;
        const { headTick, markers } = match.status;
        return { firstTick: match.firstTick ?? 0, headTick, markers };
      },
    };
  }

  private gone(): void {
    const { context, wanted } = this;
    if (!this.match && wanted.tape) return context.open({ ...wanted, room: undefined });
    this.say(
      "room",
      `The room "${clip(this.roomId)}" has gone. Its match has ended, or has moved to another room.`,
    );
    this.close();
    this.title.querySelector(".state")?.remove();
    const { tape, take } = this.lookedAt?.place ?? this.take?.place ?? {};
    const open = button(
      "Open its tape",
      () => context.open({ tape, take, tick: context.look.tick }),
      "primary",
    );
    this.actions.replaceChildren(...(tape ? [make("div", "ruling", open)] : []));
  }

  private async post(command: string, seen: Seen): Promise<CommandAnswer> {
    const reason = this.reason.value;
    const answer = await this.context.api.command(this.roomId, { command, reason, ...seen });
    // The referee's own do-over is no surprise, so the look follows it.
    if (command === "commit" || command === "redo") this.mustCatchUp = true;
    this.follow(command, answer);
    // These end a ruling, and the next must not go down with its reason.
    if (/^(resume|dismiss)/.test(command) && this.reason.value === reason) this.reason.value = "";
    return answer;
  }

  /** Shows what a command has done, ahead of the next poll. The look goes along with the bar's handle. */
  private follow(command: string, { status, takeId }: CommandAnswer): void {
    if (this.closed.signal.aborted || !this.match) return;
    const { look } = this.context;
    this.drawTitle({ ...this.match, status });
    this.calls.show(status.calls ?? []);
    const isSeek = command.startsWith("seek ") && takeId === this.lookedAt?.takeId;
    if (isSeek && look.holds(status.tick)) look.model.seek(status.tick);
  }

  private drawTitle(match: LiveMatch): void {
    const name = make("b", "name", `${match.roomName} `, make("span", "muted", match.roomId));
    redraw(this.title, name, stateBadge(match));
  }

  private async run(command: string, seen: Seen): Promise<Status | undefined> {
    try {
      const status = await this.room.run(command, seen);
      this.say("command");
      return status;
    } catch (error) {
      const isReplaced = error instanceof DoOverError && error.code === "stale";
      return void this.say(isReplaced ? "take" : "command", messageOf(error));
    }
  }

  private async showToPlayers(): Promise<void> {
    const { model, tick } = this.context.look;
    if (this.showButton.ariaDisabled === "true") return;
    model.player.pause();
    const status = await this.run(`seek ${tick}`, { takeId: this.lookedAt?.takeId });
    if (!status || status.tick === tick) return;
    const why =
      status.tick > tick ? "as far back as the match can go" : "the restore point before it";
    this.say(
      "command",
      `The players are shown ${formatTime(status.timeMs)} instead, which is ${why}.`,
    );
  }

  /** A call's marker goes when a do-over discards its tick, or the window moves past it. */
  private isInWindow(call: Call): boolean {
    const status = this.match?.status;
    return (
      status?.tapeId === call.tapeId && status.markers.some((marker) => marksCall(marker, call))
    );
  }

  private callCard(call: Call): { node: HTMLElement; update(): void } {
    const { context } = this;
    const { tapeId, take, tick } = call;
    const look = button("Look", () => {
      if (this.take && this.isInWindow(call)) void context.look.show(this.take, tick);
      else if (tapeId) context.open({ tape: tapeId, take, tick });
      else this.say("look", "That moment is out of reach, and the match has no tape.");
    });
    const dismiss = button("Dismiss", () => this.run(`dismiss ${call.id}`, {}));
    const who = make("span", "muted");
    const text = make("div", "entry", make("b", "", call.reason || "No reason given"), who);
    const update = (): void =>
      setText(who, `${context.nameOf(call.by)} called at ${formatTime(call.timeMs)}`);
    return { node: make("div", "call", text, look, dismiss), update };
  }

  private describe({ players = [], metadata, listing, status, processId }: Answered): Node[] {
    const personOf = ({
      identity,
      role,
      side,
      connected,
      pausesLeft,
    }: Participant): [string, string] => {
      const answer = (["yes", "no"] as const).find((word) =>
        status.vote?.[word].includes(identity),
      );
      const notes = [
        role,
        side !== undefined && `side ${isolate(side)}`,
        pausesLeft !== undefined && `${plural(pausesLeft, "pause")} left`,
        answer && `voted ${answer}`,
        !connected && "disconnected",
      ];
      return [this.context.nameOf(identity), notes.filter(Boolean).join(" · ")];
    };
    return [
      make("h2", "", "In the room"),
      players.length > 0 ? facts(players.map(personOf)) : make("p", "hint", "Nobody."),
      make("h2", "", "Match"),
      facts([
        ...fieldsOf(metadata, listing),
        ["Take", String(status.take)],
        ["Tape", status.tapeId ?? "none"],
        ["Process", processId],
      ]),
    ];
  }
}
