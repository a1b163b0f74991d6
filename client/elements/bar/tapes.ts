import { limits } from "../../../shared/limits.js";
import type { TapeSummary } from "../../../shared/protocol.js";
import { formatTime } from "../../../shared/time.js";
import { CROSS, make, type ControlFactory } from "./control-factory.js";
import { quote, textField, toggleRow, type Toggle } from "./form-controls.js";
import type { View } from "./view.js";

/** The row in which a tape is kept or discarded at a match's end, or is named afterwards. */
interface Naming {
  row: HTMLElement;
  rename(tape: TapeSummary): void;
}

export function naming(factory: ControlFactory): Naming {
  /** The tape that a name would go to. The next match may begin in mid-word, and does not change it. */
  let tapeId: string | undefined;
  /** The last tape that the server asked about, so that it is asked about only once. */
  let asked: string | undefined;
  let renaming = false;
  const deciding = (view: View): boolean => view.is("ended") && view.status.tapeId === tapeId;
  const maySave = (view: View): boolean =>
    deciding(view) ? view.remote.can("save") : tapeId !== undefined && view.remote.can("name");
  const close = (): void => {
    tapeId = undefined;
    renaming = false;
    field.value = "";
  };
  factory.bind(({ status, remote, is }) => {
    renaming &&= remote.can("name");
    if (renaming || (!row.hidden && (field.value !== "" || field.matches(":focus")))) return;
    const open = (is("ended") ? status.tapeId : status.unnamedTapeId) ?? undefined;
    if (open !== asked || is("ended")) tapeId = open;
    asked = open;
    field.value = "";
  });
  const field = textField(factory, "tapeName", limits.labelLength, () => save);
  const answer = async (command: string, done?: string): Promise<void> => {
    if (await factory.actions.run(command, done)) close();
  };
  const save = factory.button({
    word: "save",
    look: "primary",
    shown: maySave,
    press(view) {
      const name = field.value.trim();
      if (deciding(view)) return answer(name ? `save ${quote(name)}` : "save", view.say("saved"));
      return name ? answer(`name ${tapeId} ${quote(name)}`, view.say("saved")) : close();
    },
  });
  const discard = factory.button({
    word: "discard",
    shown: (view) => deciding(view) && view.remote.can("discard"),
    press: () => answer("discard"),
  });
  const dismiss = factory.button({
    word: "dismiss",
    icon: CROSS,
    look: "quiet",
    shown: (view) => !deciding(view),
    press: close,
  });
  const question = factory.text("grow", (view) =>
    view.say(deciding(view) ? "keepTape" : renaming ? "nameTape" : "nameLastTape"),
  );
  const answers = make("div", "answers", factory.when(maySave, field), discard, save, dismiss);
  const row = factory.when(
    () => !save.hidden || !discard.hidden,
    make("div", "row", question, answers),
  );
  return {
    row,
    rename({ id, name }) {
      [tapeId, renaming, field.value] = [id, true, name ?? ""];
      factory.actions.render();
      field.focus();
    },
  };
}

function entry(
  factory: ControlFactory,
  view: View,
  tape: TapeSummary,
  rename: () => void,
): HTMLElement {
  const { remote, say } = view;
  const button = (
    look: string,
    press: () => unknown,
    ...children: (Node | string)[]
  ): HTMLElement => factory.pressable(make("button", look, ...children), { press });
  const load = (take = ""): unknown => factory.actions.run(`load ${quote(tape.id)}${take}`);
  const facts = [
    new Date(tape.createdAt).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
    formatTime(tape.durationMs),
    ...(tape.complete ? [] : [say("incomplete")]),
  ];
  const about = [
    make("span", "lead", tape.name ?? tape.id),
    make("span", "detail", facts.join(" · ")),
  ];
  const node = make(
    "li",
    "",
    remote.can("load") ? button("tape", () => load(), ...about) : make("div", "tape", ...about),
  );
  for (let take = 1; remote.can("load") && take < (tape.takeCount ?? 1); take++) {
    node.append(button("quiet", () => load(` take ${take}`), say("discardedTake", { take })));
  }
  if (remote.can("name")) node.append(button("quiet", rename, say("rename")));
  return node;
}

/** A button, and the list of saved tapes that it opens. */
export function tapes(factory: ControlFactory, { rename }: Naming): Toggle {
  const list = factory.named("tapes", make("ul", "tapes"));
  const shown = (view: View): boolean => view.offers("list", "idle", "paused");
  const toggle = toggleRow(factory, { word: "tapes", look: "quiet", shown }, list, async (view) => {
    const found = await factory.actions.run("list");
    if (!Array.isArray(found)) return false;
    const newestFirst = [...found].sort((a, b) => b.createdAt - a.createdAt);
    const entries = newestFirst.map((tape) =>
      entry(factory, view, tape, () => {
        toggle.close();
        rename(tape);
      }),
    );
    list.replaceChildren(...entries);
    if (found.length === 0) list.append(make("li", "detail", view.say("noTapes")));
    return true;
  });
  return toggle;
}
