import type { Frame, TapeInfo } from "doover/tape";

/** How a game draws its own tapes in `<doover-viewer>`. */
export interface ViewerRenderer<State = unknown> {
  /** Whether a tape is one of this game's. Left out, every tape is. */
  accepts?(state: unknown, info: TapeInfo): boolean;
  /** The part of the world to show at first. Left out, it is wherever things have positions. */
  bounds?: { x: number; y: number; width: number; height: number };
  /** Draws one tick in the world's own units. Pan and zoom are already in the pen's transform. */
  draw(pen: CanvasRenderingContext2D, frame: Frame<State>): void;
}
