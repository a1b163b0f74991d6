export { bitecs } from "./bitecs/bitecs.js";
export { cannon } from "./cannon.js";
export { matter } from "./matter.js";
export { rapier } from "./rapier/rapier.js";
