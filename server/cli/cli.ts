import { once } from "node:events";
import { jsonPieces } from "./json.js";
import { clean, cleanLines } from "./text.js";

export const EXIT = { fine: 0, failed: 1, usage: 2, losses: 3 } as const;

type Stream = NodeJS.WritableStream & { isTTY?: boolean };

/** What a command may touch of its process, so that a test can run it in its own. */
export interface Io {
  stdout: Stream;
  stderr: Stream;
  env: Record<string, string | undefined>;
  /** Resolves at the next Ctrl+C or SIGTERM, which then does not end the process. For servers. */
  interrupted(): Promise<void>;
  /** Has the process end with the command, though a game's code has left timers or sockets open. */
  exitWhenDone?(): void;
}

/** What every command is handed: its output, and its exit code. */
export class Cli {
  exitCode: number = EXIT.fine;

  constructor(readonly io: Io) {}

  /** Prints lines. Each is cleaned, so a tape's text can neither steer the terminal nor add a line. */
  print(...lines: string[]): void {
    this.io.stdout.write(lines.map((line) => `${clean(line)}\n`).join(""));
  }

  /** Prints to the error stream. Later lines are indented, so none can pass for a message. */
  warn(text: string): void {
    this.io.stderr.write(`${cleanLines(text).replaceAll("\n", "\n  ")}\n`);
  }

  /** Writes output as it is, and waits while the reader is behind. */
  async write(output: string | Uint8Array): Promise<void> {
    if (!this.io.stdout.write(output)) await once(this.io.stdout, "drain");
  }

  /** Prints any value as JSON, on one line unless it is indented. */
  async json(value: unknown, indented = false): Promise<void> {
    for (const piece of jsonPieces(value, indented)) await this.write(piece);
    await this.write("\n");
  }

  /** Runs long work, and shows how far it is, from 0 to 1, if the error stream is a terminal. */
  async withProgress<T>(
    label: string,
    work: (report: (fraction: number) => void) => Promise<T>,
  ): Promise<T> {
    const { stderr } = this.io;
    let shown = -1;
    try {
      return await work((fraction) => {
        const percent = Math.floor(fraction * 100);
        if (stderr.isTTY && percent > shown) stderr.write(`\r${label} ${(shown = percent)}%`);
      });
    } finally {
      if (shown >= 0) stderr.write("\r\x1b[K");
    }
  }
}
