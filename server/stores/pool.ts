/** Maps a list with a bounded number of calls under way. The first failure stops further calls. */
export async function mapPooled<In, Out>(
  items: readonly In[],
  use: (item: In) => Promise<Out>,
  atOnce = 8,
): Promise<Out[]> {
  const results = new Array<Out>(items.length);
  let next = 0;
  const work = async (): Promise<void> => {
    try {
      for (let index = next++; index < items.length; index = next++) {
        results[index] = await use(items[index]);
      }
    } finally {
      next = items.length;
    }
  };
  await Promise.all(Array.from({ length: atOnce }, work));
  return results;
}
