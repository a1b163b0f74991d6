import { isDeepStrictEqual, types } from "node:util";
import { Script } from "node:vm";
import { lineageOf, sourceText, wordsIn, type Class } from "./code.js";
import { inspect } from "./inspector.js";

type WeakCollection = WeakMap<object, unknown> | WeakSet<object>;

/** Where a class can keep state that no tape holds. */
interface Hiding {
  hasPrivateNames: boolean;
  /** Compiled for ES2021 or older, each `#private` member is one of these. */
  collections: WeakCollection[];
}

const hidings = new WeakMap<object, Hiding | undefined>();
const withFields = new WeakMap<object, boolean>();
const withArguments = new WeakMap<object, boolean>();

function cached<Answer>(answers: WeakMap<object, Answer>, key: object, work: () => Answer): Answer {
  if (!answers.has(key)) answers.set(key, work());
  return answers.get(key) as Answer;
}

/** V8 is asked: with each `#` swapped for a sign that is no syntax, only a private name fails to compile. */
function declaresPrivateNames(source: string): boolean {
  const compiles = (text: string): boolean => {
    try {
      return Boolean(new Script(`(${text.replaceAll("import.meta", "meta")})`));
    } catch {
      return false;
    }
  };
  return source.includes("#") && !compiles(source.replaceAll("#", "¤"));
}

function hidingOf(found: object): Hiding | undefined {
  return cached(hidings, found, () => {
    const lineage = lineageOf(found).filter(
      (one) => Reflect.get(globalThis, (one as Class).name) !== one,
    );
    const collections =
      (lineage.length > 0 &&
        inspect((inspector) =>
          lineage.flatMap((one) => {
            const words = wordsIn(one);
            return inspector
              .scopesOf(one)
              .flatMap(({ object }) => Object.entries(object))
              .filter(
                ([name, value]) =>
                  words.has(name) && (types.isWeakMap(value) || types.isWeakSet(value)),
              )
              .map(([, value]) => value as WeakCollection);
          }),
        )) ||
      [];
    const hasPrivateNames = lineage.map(sourceText).some(declaresPrivateNames);
    return hasPrivateNames || collections.length > 0 ? { hasPrivateNames, collections } : undefined;
  });
}

/** The values of an instance's private fields, or nothing if they cannot be read. */
function privateValuesOf(instance: object, hiding: Hiding): unknown[] | undefined {
  const compiled = hiding.collections.flatMap((one) =>
    types.isWeakMap(one) && one.has(instance)
      ? [(one as WeakMap<object, unknown>).get(instance)]
      : [],
  );
  if (!hiding.hasPrivateNames) return compiled;
  return inspect((inspector) => [...compiled, ...inspector.privateFieldsOf(instance).values()]);
}

/** Only its constructor can make an instance whose methods work. */
export const needsConstructor = (found: Class): boolean => hidingOf(found) !== undefined;

export function hasPrivateFields(instance: object, found: Class): boolean {
  return cached(withFields, found, () => {
    const hiding = hidingOf(found);
    return hiding !== undefined && privateValuesOf(instance, hiding)?.length !== 0;
  });
}

/** Stands for any argument: it has every property, can be called, and is a number that no default is. */
const ANYTHING: unknown = new Proxy(() => undefined, {
  get: (_target, key) => (key === Symbol.toPrimitive ? () => 7919 : ANYTHING),
  set: () => true,
  apply: () => ANYTHING,
});

/** Whether its private fields depend on its constructor's arguments, which no tape holds. That is tried out. */
export function keepsArguments(found: Class): boolean {
  return cached(withArguments, found, () => {
    const hiding = hidingOf(found);
    if (!hiding) return false;
    const valuesWith = (args: unknown[]): unknown[] | undefined =>
      privateValuesOf(new found(...args), hiding)?.map((value) =>
        typeof value === "function" && value !== ANYTHING ? sourceText(value) : value,
      );
    try {
      const plain = valuesWith([]);
      if (!plain) return lineageOf(found).some((one) => (one as Class).length > 0);
      if (plain.length === 0) return false;
      const [again, given] = [valuesWith([]), valuesWith(new Array(8).fill(ANYTHING))];
      // A field that differs from one instance to the next, such as an id, says nothing either way.
      const isSteady = (i: number): boolean => isDeepStrictEqual(plain[i], again?.[i]);
      return plain.some((value, i) => isSteady(i) && !isDeepStrictEqual(value, given?.[i]));
    } catch {
      return true;
    }
  });
}
