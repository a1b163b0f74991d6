import { median } from "../measure.js";
import { atLeast, printTable } from "../report.js";
import { DEMO } from "../rooms.js";
import type { Context } from "../section.js";
import { sideBySide } from "../side-by-side.js";

export async function run({ dir }: Context) {
  const [bare, recording] = await sideBySide(["bareDemos", "recordedDemos"], dir);
  const row = (name: string, us: number) => [name, us, 1e6 / DEMO.hz / us];
  printTable(
    `${DEMO.rooms} demo rooms in real time, each with 4 bots and ${DEMO.players} clients`,
    ["rooms", "µs per room and tick", "rooms per core"],
    [row("without DoOver", median(bare.us)), row("recording", median(recording.us))],
  );
  const share = median(bare.us.map((us, round) => us / recording.us[round]));
  return [atLeast("Demo rooms per core, recording against not", share * 100, "%", 65, 90)];
}
