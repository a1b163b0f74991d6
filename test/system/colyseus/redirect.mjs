import { URL } from "node:url";

const here = (path) => new URL(path, import.meta.url).href;

/**
 * Where a set of Colyseus's packages has what a module imports: a name, and the URL to resolve it from. Test
 * rooms get the shims that are beside this file. Nothing, for any other import.
 */
export function redirect(set, source, importerUrl = "") {
  const [, name] = /^@colyseus\/(core|schema|sdk|ws-transport)$/.exec(source) ?? [];
  if (!name || importerUrl.includes("node_modules")) return undefined;
  const isGame = ["../../", "../../../server/demo/"].some((dir) =>
    importerUrl.startsWith(here(dir)),
  );
  const isShimmed =
    isGame && ["core", "schema"].includes(name) && importerUrl !== here(`${name}.ts`);
  if (isShimmed) return [`./${name}.ts`, import.meta.url];
  return [
    name === "sdk" && set.startsWith("0.16") ? "colyseus.js" : source,
    here(`${set}/package.json`),
  ];
}

// As Node's module hooks, for `npm run simulate -- --colyseus 0.16`.
let chosen;
export const initialize = (set) => void (chosen = set);

export function resolve(source, context, next) {
  const [name = source, parentURL = context.parentURL] =
    redirect(chosen, source, context.parentURL) ?? [];
  return next(name, { ...context, parentURL });
}
