/** Replaces `removed` items of the old list at `from` with `added` items of the new one at `to`. */
export interface Edit {
  from: number;
  removed: number;
  to: number;
  added: number;
}

/**
 * Edits that turn one list into another, in order. They are minimal for what games mostly do
 * (remove anywhere, add anywhere), and the work stays linear for a shuffle.
 */
export function editsBetween(before: readonly unknown[], after: readonly unknown[]): Edit[] {
  let beforeEnd = before.length;
  let afterEnd = after.length;
  let from = 0;
  while (from < beforeEnd && from < afterEnd && Object.is(before[from], after[from])) from++;
  while (
    beforeEnd > from &&
    afterEnd > from &&
    Object.is(before[beforeEnd - 1], after[afterEnd - 1])
  ) {
    beforeEnd--;
    afterEnd--;
  }
  const edits: Edit[] = [];
  let to = from;
  const edit = (removed: number, added: number): void => {
    const last = edits[edits.length - 1];
    if (last && last.from + last.removed === from && last.to + last.added === to) {
      last.removed += removed;
      last.added += added;
    } else if (removed + added > 0) {
      edits.push({ from, removed, to, added });
    }
    from += removed;
    to += added;
  };
  let budget = 32 * (beforeEnd - from) + 64;
  while (from < beforeEnd && to < afterEnd && budget > 0) {
    let found = from;
    while (found < beforeEnd && !Object.is(before[found], after[to])) found++;
    budget -= found - from;
    // One item that came from far ahead, with the old order going on behind it, has moved.
    const moved = found > from + 1 && Object.is(before[from], after[to + 1]);
    if (found === beforeEnd || moved) edit(0, 1);
    else {
      edit(found - from, 0);
      from++;
      to++;
    }
  }
  edit(beforeEnd - from, afterEnd - to);
  return edits;
}
