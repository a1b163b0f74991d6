/** Longer words, and candidates past this many, are not compared: the work stays bounded. */
const LONGEST_WORD = 128;
const MOST_CANDIDATES = 5000;

/** The key by which labels are compared: one Unicode form, one case, single spaces. */
export function foldLabel(text: string): string {
  // The round trip through upper case folds ß to ss, which lower-casing alone leaves apart.
  const folded = text.normalize("NFKC").toLowerCase().toUpperCase().toLowerCase();
  return folded
    .replace(/ς/g, "σ")
    .replace(/i\u0307/g, "i")
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .normalize("NFKC")
    .replace(/\s+/g, " ")
    .trim();
}

/** Edits between two words, a swap of neighbours counting as one; Infinity when over `most`. */
function distance(a: string[], b: string[], most: number): number {
  if (Math.abs(a.length - b.length) > most) return Infinity;
  let older: number[] = [];
  let last = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        last[j] + 1,
        row[j - 1] + 1,
        last[j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1),
        swapped ? older[j - 2] + 1 : Infinity,
      );
    }
    if (Math.min(...row) > most) return Infinity;
    [older, last] = [last, row];
  }
  return last[b.length] <= most ? last[b.length] : Infinity;
}

/** Up to `most` candidates that `word` may be a slip for, or the start of, best first. */
export function nearest(word: string, candidates: Iterable<string>, most = 1): string[] {
  if (word.length > LONGEST_WORD) return [];
  const folded = foldLabel(word);
  const letters = [...folded];
  if (letters.length === 0) return [];
  const allowed = Math.min(3, Math.floor((letters.length + 1) / 3));
  const scores = new Map<string, number>();
  let seen = 0;
  for (const candidate of candidates) {
    if (++seen > MOST_CANDIDATES) break;
    if (candidate.length > LONGEST_WORD) continue;
    const other = foldLabel(candidate);
    const begun = letters.length >= 3 && other.startsWith(folded);
    const score = Math.min(distance(letters, [...other], allowed), begun ? 1.5 : Infinity);
    if (score < Infinity) scores.set(candidate, score);
  }
  return [...scores]
    .sort((a, b) => a[1] - b[1])
    .slice(0, most)
    .map(([candidate]) => candidate);
}
