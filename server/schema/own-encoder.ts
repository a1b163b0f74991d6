export { relinkOwnEncoders } from "./v5/change-trees.js";
