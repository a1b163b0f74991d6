/** A wasm-bindgen object: a pointer into WASM memory, which is its only number. */
export interface Handle {
  free(): void;
}

/** It is `ptr` up to Rapier 0.11. */
const pointerKey = (handle: Handle): string => ("__wbg_ptr" in handle ? "__wbg_ptr" : "ptr");

export const isFreed = (handle: Handle | undefined): boolean =>
  !handle || Reflect.get(handle, pointerKey(handle)) === 0;

/** Frees what `held` points to, and points it to what `donor` has. All who hold it see the new memory. */
export function repoint(held: Handle, donor: Handle): void {
  const key = pointerKey(held);
  if (!isFreed(held)) held.free();
  Reflect.set(held, key, Reflect.get(donor, key));
  // The donor's finalizer frees the memory, so the donor has to live, and be freed, with its holder.
  const free = (): void => {
    Reflect.set(held, key, 0);
    donor.free();
  };
  Object.defineProperty(held, "free", { value: free, configurable: true });
}
