import "doover/elements";
import { arenaRenderer } from "../demo/renderer.js";

const viewer = document.querySelector("doover-viewer");
if (viewer) viewer.renderer = arenaRenderer;
