import { libraryOfFile } from "../../engines/recognize.js";
import { isOwnFile, originOf, pathOf } from "../hidden/origin.js";
import type { Place } from "../hidden/scripts.js";

const FRAME = /^\s*at (?:(.*?) \()?(?:async )?(.+?):(\d+):\d+\)?$/;
const STACK_DEPTH = 24;

/** The frames between the call and the reading of the stack. */
const isPlumbing = (file: string): boolean =>
  /^(eval at|node:(crypto|timers\/promises|internal\/crypto|async_hooks|internal\/async_local))/.test(
    file,
  ) ||
  (isOwnFile(file) && /[\\/](blame|nondeterminism-watch|globals)\.[jt]s$/.test(file));

function readStack(prepare?: typeof Error.prepareStackTrace): string {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { stackTraceLimit: STACK_DEPTH }, prepare && { prepareStackTrace: prepare });
  const { stack = "" } = new Error();
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return stack;
}

/** Tells one chain of calls from another, much more quickly than `blame`. */
export const callSite = (): string =>
  readStack((_error, sites) =>
    sites.map((site) => `${site.getFileName()}:${site.getPosition()}`).join(),
  );

/** The game's line that made the call, itself or through a library. None, for the platform's own. */
export function blame(): Place | undefined {
  // Only the text of a stack has been through source maps.
  const stack = readStack();
  // `randomUUID` fills a pool now and then, which is no call of its own.
  if (/bufferedUUID \(node:/i.test(stack)) return undefined;
  const frames = stack.split("\n").flatMap((text) => {
    const [, name, file, line] = FRAME.exec(text) ?? [];
    // Games make their ids with this function of Colyseus's, too.
    return file && !name?.endsWith("generateId") ? { file: pathOf(file), line: +line } : [];
  });
  const callers = frames.slice(frames.findIndex(({ file }) => !isPlumbing(file)));
  // Rapier times its own steps, and nothing comes of that.
  if (libraryOfFile(callers[0]?.file ?? "")?.helper === "rapier") return undefined;
  const first = callers.find(({ file }) => originOf(file) !== "library");
  return first && originOf(first.file) === "platform" ? undefined : (first ?? callers[0]);
}
