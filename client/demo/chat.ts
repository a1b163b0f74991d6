import type { Remote, Status, TapeSummary } from "doover/client";

const MOST_LINES = 200;

/** Rounded down, as the bar's clock is. */
const seconds = (ms: number): string => `${(Math.floor(ms / 100 + 1e-4) / 10).toFixed(1)} s`;

function describe(answer: Status | TapeSummary[]): string {
  if (!Array.isArray(answer)) {
    const { state, timeMs, headTimeMs, resumeInMs, note } = answer;
    if (note) return note;
    if (resumeInMs !== null) return "resuming";
    return state === "idle" ? state : `${state} at ${seconds(timeMs)} of ${seconds(headTimeMs)}`;
  }
  const lines = answer.map(
    ({ id, name, durationMs }) => `${id} ${name ?? ""} ${seconds(durationMs)}`,
  );
  return lines.join("\n") || "No tapes yet.";
}

/** Adds a line to the chat log, as text and never as markup. */
export function say(kind: "chat" | "answer" | "error", text: string, name?: string): void {
  const log = document.querySelector("#log") as HTMLElement;
  const line = log.appendChild(document.createElement("p"));
  line.className = kind;
  if (name) line.appendChild(document.createElement("b")).textContent = name;
  line.append(text);
  if (log.childElementCount > MOST_LINES) log.firstElementChild?.remove();
  log.scrollTop = log.scrollHeight;
}

/** Runs a command, and shows its answer to this player only. */
export function command(remote: Remote, text: string, words = describe): void {
  remote.run(text).then(
    (answer) => words(answer) && say("answer", words(answer)),
    (error: Error) => say("error", error.message),
  );
}

/** A line that starts with /rewind is a command. Any other goes to `send`. */
export function wireChat(remote: Remote, send: (text: string) => void): void {
  const form = document.querySelector("form") as HTMLFormElement;
  const field = form.querySelector("input") as HTMLInputElement;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const text = field.value.trim();
    form.reset();
    field.blur();
    if (/^\/rewind(\s|$)/i.test(text.normalize("NFKC"))) command(remote, text);
    else if (text) send(text);
  });
  window.addEventListener("keydown", (event) => {
    if (event.key === "Escape") field.blur();
    if (event.target === field || (event.key !== "Enter" && event.key !== "/")) return;
    if (event.key === "Enter") event.preventDefault();
    field.focus();
  });
}
