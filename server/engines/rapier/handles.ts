/** A wasm-bindgen object: a pointer into WASM memory. */
export interface Handle {
  __wbg_ptr: number;
  free(): void;
}

export const isFreed = (handle: Handle | undefined): boolean => !handle?.__wbg_ptr;

/** Frees what `held` points to, and points it to what `donor` has. All who hold it see the new memory. */
export function repoint(held: Handle, donor: Handle): void {
  if (!isFreed(held)) held.free();
  held.__wbg_ptr = donor.__wbg_ptr;
  // The donor's finalizer frees the memory, so the donor has to live, and be freed, with its holder.
  const free = (): void => {
    held.__wbg_ptr = 0;
    donor.free();
  };
  Object.defineProperty(held, "free", { value: free, configurable: true });
}
