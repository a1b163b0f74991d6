/** Gives a checked room its players, their inputs and its time. */
export interface Driver {
  /** Something has happened that no rewind may cross, such as a join, since this was last unset. */
  interrupted: boolean;
  /** Runs `onCreate`. */
  create(): Promise<void>;
  /** Brings in the players who are there from the start. */
  seat(): Promise<void>;
  /** What reaches the room before a tick. It is the same when the tick is run `again`. False if nothing did. */
  send(tick: number, again: boolean): Promise<boolean>;
  /** Lets the tick's time pass. */
  advance(tick: number, again: boolean): void;
  /** Whether the tick after this one is known to interrupt. */
  interruptsAfter(tick: number): Promise<boolean> | boolean;
  /** What stands in for the `work` of an `external` call, if anything. */
  answerFor?(name: string): (() => unknown) | undefined;
}
