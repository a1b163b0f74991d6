import { existsSync, readFileSync } from "node:fs";
import { SourceMap, type SourceMapPayload } from "node:module";
import { dirname, resolve } from "node:path";
import { Declarations } from "./declarations.js";
import type { Inspector, Position } from "./inspector.js";
import { originOf, pathOf, type Origin } from "./origin.js";

/** A line of the source that the author wrote. */
export interface Place {
  file: string;
  line: number;
}

const withoutExtension = (file: string): string => file.replace(/([\\/]index)?\.[cm]?[jt]sx?$/, "");

/** One file as V8 runs it, which may have been compiled from the author's. */
export class Script {
  readonly file: string;
  readonly origin: Origin;
  private parsed: { lineStarts: number[]; declarations: Declarations; map?: SourceMap } | undefined;

  constructor(
    private readonly inspector: Inspector,
    private readonly id: string,
  ) {
    this.file = pathOf(inspector.scripts.get(id)?.url ?? "");
    this.origin = originOf(this.file);
  }

  get declarations(): Declarations {
    return this.parse().declarations;
  }

  offsetOf({ lineNumber, columnNumber = 0 }: Position): number {
    const { startLine = 0, startColumn = 0 } = this.inspector.scripts.get(this.id) ?? {};
    const line = lineNumber - startLine;
    return this.parse().lineStarts[line] + columnNumber - (line === 0 ? startColumn : 0);
  }

  placeOf(offset: number): Place {
    const { lineStarts, map } = this.parse();
    const line = lineStarts.findLastIndex((start) => start <= offset);
    const entry = map?.findEntry(line, offset - lineStarts[line]) ?? {};
    if (!("originalSource" in entry) || !entry.originalSource)
      return { file: this.file, line: this.lineOnDisk(offset) ?? line + 1 };
    const { originalSource, originalLine } = entry as { originalSource: string; originalLine: 0 };
    const source = pathOf(`${map?.payload.sourceRoot ?? ""}${originalSource}`);
    return { file: resolve(dirname(this.file), source), line: originalLine + 1 };
  }

  /** For a file that was compiled with no source map, as by tsx 3: the same declaration in the author's text. */
  private lineOnDisk(offset: number): number | undefined {
    const source = this.inspector.sourceOf(this.id);
    const written = existsSync(this.file) ? readFileSync(this.file, "utf8") : source;
    if (written === source) return undefined;
    const [name] = /^#?\w*/.exec(source.slice(offset)) as string[];
    const declared = new RegExp(`(?<=\\b(?:let|const|var|static)\\s+)${name}\\b`, "g");
    const nth = [...source.matchAll(declared)].findIndex(({ index }) => index === offset);
    const at = [...written.matchAll(declared)][nth]?.index ?? written.search(`(?<!\\w)${name}\\b`);
    return written.slice(0, Math.max(0, at)).split("\n").length;
  }

  private parse(): NonNullable<Script["parsed"]> {
    if (this.parsed) return this.parsed;
    const source = this.inspector.sourceOf(this.id);
    const { isModule = false, sourceMapURL } = this.inspector.scripts.get(this.id) ?? {};
    const breaks = source.matchAll(/\r\n|[\n\r\u2028\u2029]/g);
    const lineStarts = [0, ...[...breaks].map((found) => found.index + found[0].length)];
    // A library's own sources are seldom installed, so its lines are those of the file that is.
    const map = sourceMapURL && this.origin === "game" ? this.readMap(sourceMapURL) : undefined;
    return (this.parsed = { lineStarts, declarations: new Declarations(source, isModule), map });
  }

  private readMap(url: string): SourceMap | undefined {
    const [, inline] = /^data:.*?;base64,(.*)/s.exec(url) ?? [];
    const file = inline ? "" : resolve(dirname(this.file), pathOf(url));
    if (!inline && !existsSync(file)) return undefined;
    const json = inline ? Buffer.from(inline, "base64") : readFileSync(file);
    return new SourceMap(JSON.parse(json.toString()) as SourceMapPayload);
  }
}

/** The scripts of this process, by id and by the name under which one imports another. */
export class Scripts {
  private readonly byId = new Map<string, Script>();

  constructor(private readonly inspector: Inspector) {}

  get(id: string): Script {
    if (!this.byId.has(id)) this.byId.set(id, new Script(this.inspector, id));
    return this.byId.get(id) as Script;
  }

  /** The script behind an import of a path. Vitest writes paths from its root, which it does not tell. */
  imported(specifier: string, by: Script): Script | undefined {
    const path = specifier.startsWith(".") ? resolve(dirname(by.file), specifier) : specifier;
    const wanted = withoutExtension(pathOf(path).replace(/^\/@fs/, ""));
    const ids = [...this.inspector.scripts.keys()];
    const id = ids.findLast((one) => withoutExtension(this.get(one).file).endsWith(wanted));
    return id === undefined || !/^[./]|^file:/.test(specifier) ? undefined : this.get(id);
  }
}
