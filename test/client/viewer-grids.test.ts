import { expect, test } from "vitest";
import { findGrids } from "../../client/elements/viewer/grids.js";

const times = <Item>(length: number, item: (i: number) => Item) =>
  Array.from({ length }, (_, i) => item(i));
const shapes = (state: object) =>
  findGrids(state).map(({ key, columns, rows }) => `${key} ${columns}x${rows}`);

test("grids are found by their name, their shape or their cells", () => {
  expect(
    shapes({
      maze: ["#####", "#. .#", "#####"],
      soil: times(4, (y) => times(6, (x) => (x + y) % 2)),
      map: { height: 3, data: new Uint16Array(21) },
      board: times(64, (i) => ({ piece: i < 8 ? "pawn" : "" })),
      layers: [{ width: 5, tileWidth: 4, data: times(20, (i) => i) }],
    }),
  ).toEqual(["maze 5x3", "soil 6x4", "board 8x8", "map.data 7x3", "layers[0].data 5x4"]);
});

test("lists that only resemble grids are left alone", () => {
  expect(
    shapes({
      leaderboard: times(9, (i) => ({ name: `p${i}`, score: i })),
      level: { chat: times(16, (i) => `line ${i}`) },
      mapNames: ["dunes", "caves", "docks"],
      tiles: times(16, (i) => ({ x: i, y: 0 })),
      fleets: times(5, (i) => [i, 0, i * 3.5, 7.25]),
      samples: times(100, Math.sin),
    }),
  ).toEqual([]);
});
