import { findPositions, groundAxes } from "doover/tape";
import { expect, test } from "vitest";

const found = (state: unknown) =>
  findPositions(state).map(({ key, position }) => `${key} ${position}`);

test.each([
  [{ x: 1, y: 2 }, [1, 2]],
  [{ x: 1, z: 3 }, [1, 0, 3]],
  [{ posX: 1, posY: 2, posZ: 3 }, [1, 2, 3]],
  [{ col: 1, row: 2 }, [1, 2]],
  [{ position: { x: 1, y: 2 }, velocity: { x: 9, y: 9 }, target: { x: 8, y: 8 } }, [1, 2]],
  [{ pos: [1, 2, 3] }, [1, 2, 3]],
  [{ pos: Float32Array.of(1, 2) }, [1, 2]],
  [{ transform: { position: { x: 1, y: 2, z: 3 } } }, [1, 2, 3]],
])("finds the one position in %j", (thing, position) => {
  expect(findPositions({ thing })).toMatchObject([{ path: ["thing"], position }]);
});

test("passes over vectors that are not places, and numbers that are not finite", () => {
  const state = {
    gravity: { x: 0, y: 9 },
    size: { x: 8, y: 8 },
    a: { x: NaN, y: 0 },
    b: { x: "1", y: 2 },
  };
  expect(found({ ...state, ball: { x: 1, y: 1 } })).toEqual(["ball 1,1"]);
  expect([found(null), found(7), found({ cells: [1, 2] })]).toEqual([[], [], []]);
});

test("looks in maps, sets, lists and entities, and survives cycles", () => {
  const snake: any = { x: 0, y: 0, tail: [{ x: 1, y: 0 }] };
  snake.self = snake;
  const state = { byId: new Map([[7, snake]]), set: new Set([{ x: 5, y: 5 }]) };
  expect(found(state)).toEqual(["byId[7] 0,0", "set[0] 5,5", "byId[7].tail[0] 1,0"]);
  expect(findPositions(state, 1)).toHaveLength(1);
});

test("a player whose name is also a vector's is found", () => {
  expect(found({ players: { wind: { x: 1, y: 2, hp: 3 } } })).toEqual(["players.wind 1,2"]);
});

test("an id keeps a key the same when a list shifts, and keys never repeat", () => {
  const [a, b] = ["a", "b"].map((id) => ({ id, x: 0, y: 0 }));
  expect(findPositions({ shots: [a, b] })[1].key).toBe(findPositions({ shots: [b] })[0].key);
  expect(new Set(findPositions([a, { ...a }]).map(({ key }) => key)).size).toBe(2);
});

test("reads labels, rotation and scale", () => {
  const state = {
    s1: { name: "Ana", x: 0, y: 0, angle: 1.5, scale: 2 },
    s2: { x: 0, y: 0, rotation: { x: 0, y: 1, z: 0, w: 0 }, scale: { x: 1, y: 2, z: 3 } },
  };
  expect(findPositions(state)).toMatchObject([
    { label: "Ana", rotation: [1.5], scale: [2] },
    { label: "s2", rotation: [0, 1, 0, 0], scale: [1, 2, 3] },
  ]);
});

test("the ground is where things spread", () => {
  const axes = (...positions: number[][]) =>
    groundAxes(positions.map((position) => ({ position })));
  expect(axes([0, 0, 176], [300, 400, 160])).toEqual([0, 1]);
  expect(axes([0, 1, 0], [30, 2, 40])).toEqual([0, 2]);
  expect([axes([1, 0, 4]), axes([1, 2]), axes()]).toEqual([
    [0, 2],
    [0, 1],
    [0, 1],
  ]);
});
