import { parseArgs } from "node:util";
import { fuzz } from "./fuzz.js";

const { values } = parseArgs({
  options: {
    cases: { type: "string", default: "20000" },
    seed: { type: "string", default: "0" },
    bombs: { type: "boolean", default: false },
  },
});
const [seed, cases] = [Number(values.seed), values.bombs ? 0 : Number(values.cases)];
if (![seed, cases].every((number) => Number.isInteger(number) && number >= 0)) {
  console.error("Give whole numbers: npm run fuzz -- --cases 20000 --seed 0");
  process.exit(2);
}
const { faults, ...figures } = await fuzz(seed, cases, values.bombs);
console.log([...faults, `${faults.length} faults`].join("\n\n"), figures);
process.exitCode = faults.length > 0 ? 1 : 0;
