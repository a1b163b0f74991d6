import type { LiveMatch } from "../../../shared/admin.js";
import { messageOf } from "../../../shared/errors.js";
import { button, make, searchField, setText, withAttributes } from "../viewer/dom.js";
import { fold, plural } from "../viewer/values.js";
import type { Context } from "./context.js";
import { Rows, redraw } from "./rows.js";
import { clockOf, fieldsOf, stateBadge, tallyOf } from "./wording.js";

const CALLS_SHOWN = 3;

/** The longest wait for a referee first. The rest keep their places, whatever their state. */
function byUrgency(a: LiveMatch, b: LiveMatch): number {
  const since = ({ status }: LiveMatch): number => status?.calls?.[0].at ?? Number.MAX_VALUE;
  const name = ({ roomName, roomId }: LiveMatch): string => `${roomName} ${roomId}`;
  return since(a) - since(b) || name(a).localeCompare(name(b));
}

/** The live matches of every process. */
export class LiveList {
  readonly node: HTMLElement;
  matches: LiveMatch[] = [];
  private loaded = false;
  private current: string | undefined;
  private readonly search = searchField("Search the live matches", () => this.render());
  private readonly fault = withAttributes(make("p", "fault"), { role: "alert" });
  private readonly hint = make("p", "hint", "Loading…");
  private readonly rows = new Rows<LiveMatch>(
    make("div", "scroll rows"),
    ({ roomId }) => roomId,
    ({ roomId }) => {
      const node = button([], () => this.context.open({ room: roomId }));
      return { node, update: (match) => this.draw(node, match) };
    },
  );

  constructor(private readonly context: Context) {
    const filter = make("div", "filter", this.search);
    this.node = make("div", "list", filter, this.fault, this.rows.node, this.hint);
  }

  /** What was last listed stays through a failure, under the message. */
  async load(): Promise<void> {
    try {
      const listed = await this.context.api.matches();
      const known = new Map(this.matches.map((match) => [match.roomId, match]));
      // A room that falls silent can still be found by who was in it.
      this.matches = listed
        .map((match) => (match.status ? match : { ...known.get(match.roomId), ...match }))
        .sort(byUrgency);
      this.loaded = true;
      setText(this.fault, "");
    } catch (error) {
      setText(this.fault, `Cannot list the live matches. ${messageOf(error)}`);
    }
    this.render();
  }

  markCurrent(roomId: string | undefined): void {
    this.current = roomId;
    this.render();
  }

  private render(): void {
    const words = fold(this.search.value).split(/\s+/);
    const found = this.matches.filter((match) => {
      const text = words[0] ? fold(this.textOf(match)) : "";
      return words.every((word) => text.includes(word));
    });
    this.rows.show(found);
    const count = `${words[0] ? `${found.length} of ` : ""}${plural(this.matches.length, "room")}`;
    setText(this.hint, !this.loaded ? "" : this.matches.length > 0 ? count : "No match is live.");
  }

  private textOf(match: LiveMatch): string {
    const { roomId, roomName, processId, players = [], metadata, listing, status } = match;
    const { nameOf } = this.context;
    return [
      [roomId, roomName, processId, stateBadge(match).textContent],
      players.flatMap(({ identity, side }) => [identity, nameOf(identity), side]),
      fieldsOf(metadata, listing).flat(),
      status?.calls?.map(({ reason }) => `call ${reason}`),
    ]
      .flat()
      .join(" ");
  }

  private draw(node: HTMLElement, match: LiveMatch): void {
    const { roomId, roomName, players = [], metadata, listing, status } = match;
    const { nameOf } = this.context;
    const calls = status?.calls ?? [];
    const line = (className: string, text: string): HTMLElement | false =>
      text !== "" && make("span", `line ${className}`, text);
    const names = players
      .filter(({ role }) => role === "host" || role === "player")
      .map(({ identity, pausesLeft: left }) =>
        left === undefined ? nameOf(identity) : `${nameOf(identity)} (${plural(left, "pause")})`,
      );
    const clock = status && status.state !== "idle" ? clockOf(status.headTimeMs) : "";
    node.ariaCurrent = roomId === this.current ? "true" : null;
    node.classList.toggle("called", calls.length > 0);
    redraw(
      node,
      make(
        "span",
        "top",
        make("span", "line", make("b", "", roomName), " ", make("span", "muted", roomId)),
        make("span", "muted", clock),
        stateBadge(match),
      ),
      ...calls
        .slice(0, CALLS_SHOWN)
        .map(({ by, reason }) => line("calling", `${nameOf(by)} calls${reason && `: ${reason}`}`)),
      calls.length > CALLS_SHOWN &&
        line("calling", plural(calls.length - CALLS_SHOWN, "more call")),
      status?.vote && line("voting", tallyOf(status.vote)),
      line("", names.join(", ")),
      line(
        "muted",
        fieldsOf(metadata, listing)
          .map(([name, value]) => `${name} ${value}`)
          .join(" · "),
      ),
      !status && line("muted", `Its process, ${match.processId}, did not answer.`),
    );
  }
}
