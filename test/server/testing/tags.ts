import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** The line of a file in `rooms` that ends with a tag. */
export function tagged(tag: string, name = "hiding.ts") {
  const file = fileURLToPath(new URL(`rooms/${name}`, import.meta.url));
  const lines = readFileSync(file, "utf8").split("\n");
  return { file, line: lines.findIndex((line) => line.endsWith(`// ${tag}`)) + 1 };
}
