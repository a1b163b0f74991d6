// `#private` fields cannot be listed, so they are told from a class's source.

/** Makes a test that reads each class once. `ofBase` gives its answer for the class above. */
function classTest(
  test: (source: string, ofBase: () => boolean) => boolean,
): (found: unknown) => boolean {
  const answers = new WeakMap<object, boolean>();
  return function answer(found): boolean {
    if (typeof found !== "function") return false;
    if (!answers.has(found)) {
      const source = Function.prototype.toString.call(found);
      answers.set(
        found,
        test(source, () => answer(Object.getPrototypeOf(found))),
      );
    }
    return answers.get(found) === true;
  };
}

export const hasPrivateFields = classTest((source, ofBase) => /this\.#/.test(source) || ofBase());

/** The text from an opening bracket to the one that closes it. */
function bracketed(source: string, from: number, [open, close]: string): string {
  let end = from;
  for (let depth = 0; end < source.length && (end === from || depth > 0); end++)
    depth += source[end] === open ? 1 : source[end] === close ? -1 : 0;
  return source.slice(from, end);
}

/** Its constructor takes arguments and touches `#private` fields, which may then hold what no tape does. */
export const keepsArguments = classTest((source, ofBase) => {
  const at = source.search(/(?<=[\s;{}]constructor\s*)\(/);
  if (at < 0) return ofBase();
  const parameters = bracketed(source, at, "()");
  const body = bracketed(source, source.indexOf("{", at + parameters.length), "{}");
  if (!/\w/.test(parameters) && !/\barguments\b/.test(body)) return false;
  const hasFields = /this\.#\w+\b(?!\()/.test(source);
  return (hasFields && /this\.#/.test(body)) || (/\bsuper\([^)]*[A-Za-z_$]/.test(body) && ofBase());
});
