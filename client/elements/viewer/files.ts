import { DoOverError } from "doover/tape";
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

/** A larger file is read by range, as it is needed. */
const LARGEST_READ_WHOLE = 512 * 1024 * 1024;

/** A browser refuses to read a file that has changed since it was chosen, so one is read at once. */
export async function snapshotOf(file: File): Promise<Blob | ArrayBuffer> {
  if (file.size > LARGEST_READ_WHOLE) return file;
  return file.arrayBuffer().catch((cause: unknown) => {
    const message =
      "It has changed or gone since it was chosen. If its match is still going on, choose it again, or follow it from the list of `doover view`.";
    throw new DoOverError("store_failed", message, { cause });
  });
}
