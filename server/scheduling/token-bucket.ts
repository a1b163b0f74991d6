/** Something to spend that comes back with time, up to a most. */
export class TokenBucket {
  private amount: number;
  private at = performance.now();

  constructor(
    private readonly most: number,
    private readonly perSecond: number,
  ) {
    this.amount = most;
  }

  get left(): number {
    const now = performance.now();
    this.amount = Math.min(this.most, this.amount + ((now - this.at) / 1000) * this.perSecond);
    this.at = now;
    return this.amount;
  }

  /** It may go into debt. */
  spend(amount: number): void {
    this.amount -= amount;
  }

  /** Spends one, if there is one. */
  take(): boolean {
    if (this.left < 1) return false;
    this.spend(1);
    return true;
  }
}
