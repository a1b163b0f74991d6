import "doover/elements";
import { CONSOLE_HEADER } from "../../shared/admin.js";
import { arenaRenderer } from "../demo/renderer.js";

const element = document.querySelector("doover-console");
if (element)
  Object.assign(element, { renderer: arenaRenderer, headers: { [CONSOLE_HEADER]: "1" } });
