const PLATFORM = /^node:|node_modules[\\/](@colyseus|ws|undici|ioredis)[\\/]/;

/** Timers that Colyseus, its transport or Node set on their own account stay on the wall clock. */
export const isPlatformCall = (callers: NodeJS.CallSite[]): boolean =>
  PLATFORM.test(callers[0]?.getFileName() ?? "");

/** A room's async context also follows `matchMaker.createRoom` into another room's `onCreate`. */
export const isCreatingRoom = (callers: NodeJS.CallSite[]): boolean =>
  callers.some((site) => site.getFunctionName() === "handleCreateRoom");
