/** Vitest's `test`, under vitest. In the built package the entry hands it in: see server/peers.ts. */
export const test = process.env.VITEST
  ? (await import("vitest").catch(() => undefined))?.test
  : undefined;
