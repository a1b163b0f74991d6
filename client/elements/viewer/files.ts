import { make, withAttributes } from "./dom.js";

/** Takes files that are dropped on `zone`, and returns a function that asks for some. */
export function acceptFiles(zone: HTMLElement, take: (files: File[]) => unknown): () => void {
  const input = withAttributes(make("input"), { type: "file", multiple: "", hidden: "" });
  input.addEventListener("change", () => {
    take([...(input.files ?? [])]);
    input.value = "";
  });
  zone.append(input, make("div", "dropzone", "Drop a tape to open it, or a ghost to lay it over"));
  zone.addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.add("dropping");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("dropping"));
  zone.addEventListener("drop", (event) => {
    zone.classList.remove("dropping");
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    take([...event.dataTransfer.files]);
  });
  return () => input.click();
}
