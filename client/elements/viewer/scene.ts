import { findPositions, type Positioned } from "doover/tape";
import { messageOf } from "../../../shared/errors.js";
import { formatPath } from "../../../shared/world/path.js";
import { Camera, type Bounds, type Point } from "./camera.js";
import {
  button,
  iconButton,
  make,
  menu,
  setAttribute,
  setText,
  throttled,
  toggle,
  withAttributes,
} from "./dom.js";
import { watchGestures } from "./gestures.js";
import { findGrids, type Grid } from "./grids.js";
import { Ground } from "./ground.js";
import type { ViewerModel } from "./model.js";
import { Painter, groupOf } from "./painter.js";
import { PictureSetup, describeAxes } from "./picture-setup.js";
import type { ViewerRenderer } from "./renderer.js";
import { Tiles } from "./tiles.js";
import { Trails } from "./trails.js";
import { clip } from "./values.js";

const MOST_CHOICES = 300;
const TAP_REACH = 24;
const NOTHING =
  "Nothing at this tick has a position, such as x and y. If things are rows or have other field names, name their coordinates under Set up. The State tab has it all.";

/** The picture of the shown tick, and the controls of its camera. */
export class Scene {
  readonly node: HTMLElement;
  private readonly canvas = withAttributes(make("canvas"), { role: "img" });
  private readonly legend = make("span", "legend");
  private readonly blank = make("p", "blank", NOTHING);
  private readonly camera = new Camera();
  private readonly trails: Trails;
  private readonly shows = { game: true, labels: true, trails: true };
  private readonly switches = {
    game: this.switchFor("game", "Game view"),
    labels: this.switchFor("labels", "Labels"),
    trails: this.switchFor("trails", "Trails"),
  };
  private readonly followMenu = menu("Follow", (key) =>
    this.model.follow(this.things.find((thing) => thing.key === key)),
  );
  private readonly listThings = throttled(200, () => this.fillFollowMenu());
  private ground = new Ground();
  private surveyed = false;
  private things: Positioned[] = [];
  private grids: Grid[] = [];
  /** The state that those were found in. */
  private searched: unknown;
  private readonly setup: PictureSetup;
  private readonly tiles = new Tiles();
  /** In order of size when first seen, so that each keeps its shape. */
  private groups: string[] = [];
  private given: ViewerRenderer | undefined;
  /** `given`, while it takes this tape and has not failed. */
  private renderer: ViewerRenderer | undefined;

  constructor(private readonly model: ViewerModel) {
    this.trails = new Trails(model);
    this.setup = new PictureSetup(model, () => {
      this.searched = undefined;
      this.camera.fit();
      model.wake();
    });
    const tools = make(
      "div",
      "tools",
      this.legend,
      ...Object.values(this.switches),
      this.followMenu,
      iconButton("Zoom out", "M3 7h10v2H3z", () => this.zoom(1 / 1.5)),
      iconButton("Zoom in", "M3 7h4V3h2v4h4v2H9v4H7V9H3z", () => this.zoom(1.5)),
      button("Fit", () => this.fit()),
      toggle("Set up", false, (on) => {
        this.setup.node.hidden = !on;
        model.wake();
      }),
    );
    this.node = make(
      "div",
      "stage",
      make("div", "screen", this.canvas, this.blank),
      tools,
      this.setup.node,
    );
    watchGestures(this.canvas, {
      pan: (dx, dy) => this.pan(dx, dy),
      zoom: (factor, at) => this.zoom(factor, at),
      tap: (at) => model.follow(this.thingAt(at)),
    });
    new ResizeObserver(() => model.wake()).observe(this.canvas);
    for (const signal of ["tape", "coordinates"] as const) {
      model.on(signal, () => {
        [this.ground, this.surveyed, this.groups, this.searched] = [
          new Ground(),
          false,
          [],
          undefined,
        ];
        this.camera.fit();
        this.useRenderer(this.given);
      });
    }
    model.on("frame", () => this.draw());
  }

  useRenderer(renderer: ViewerRenderer | undefined): void {
    const { tape, player } = this.model;
    this.given = this.renderer = renderer;
    this.model.say("renderer");
    this.guarded(() => {
      if (tape && renderer?.accepts?.(player.state, tape.info) === false) this.renderer = undefined;
    });
    this.model.wake();
  }

  pan(dx: number, dy: number): void {
    this.camera.pan(dx, dy);
    this.model.follow(undefined);
  }

  zoom(factor: number, at?: Point): void {
    this.camera.zoomBy(factor, at);
    this.model.wake();
  }

  fit(): void {
    this.camera.fit();
    this.model.follow(undefined);
  }

  private switchFor(name: keyof Scene["shows"], label: string): HTMLElement {
    return toggle(label, true, (on) => {
      this.shows[name] = on;
      this.model.wake();
    });
  }

  private thingAt([x, y]: Point): Positioned | undefined {
    let nearest: Positioned | undefined;
    let reach = TAP_REACH;
    for (const thing of this.things) {
      const [thingX, thingY] = this.camera.toScreen(this.ground.flat(thing));
      const distance = Math.hypot(thingX - x, thingY - y);
      if (distance < reach) [nearest, reach] = [thing, distance];
    }
    return nearest;
  }

  /** A game's code may not expect what a tape holds. The viewer's own picture is then drawn instead. */
  private guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.renderer = undefined;
      const lead = "The game's renderer failed, so positions are drawn instead.";
      this.model.say("renderer", `${lead} ${clip(messageOf(error))}`);
      this.model.wake();
    }
  }

  private draw(): void {
    const { model, camera, canvas, ground, shows, setup } = this;
    const { state, tick, timeMs, tape } = model.player;
    const renderer = shows.game ? this.renderer : undefined;
    if (state !== this.searched) {
      this.searched = state;
      this.things = findPositions(state, undefined, model.coordinates);
      // Rows that have been named as things are no grid.
      const holders = new Set(
        this.things.map(({ path }) => path.length > 0 && formatPath(path.slice(0, -1))),
      );
      this.grids = findGrids(state, setup.widths).filter(({ key }) => !holders.has(key));
      ground.include(this.things);
    }
    const { things, grids } = this;
    const chosen =
      setup.gridKey === undefined ? grids[0] : grids.find(({ key }) => key === setup.gridKey);
    const grid = renderer ? undefined : chosen;
    const tiled = grid && this.boundsOf(grid);
    ground.chosen = setup.axes;
    setup.show(ground.is3d ? ground.axes : undefined, grids, chosen);
    if (tape && !renderer?.bounds && !this.surveyed) {
      this.surveyed = true;
      void ground.survey(tape, model.coordinates).then(() => model.wake());
    }
    this.describe(renderer !== undefined, grid);
    const followed = things.find(({ key }) => key === model.followed?.key);
    if (followed) camera.aim = ground.flat(followed);
    camera.bounds = renderer?.bounds ?? ground.boundsWith(tiled);
    camera.margin = renderer?.bounds ? 10 : 36;
    [camera.width, camera.height] = [canvas.clientWidth, canvas.clientHeight];
    if (camera.width === 0 || camera.height === 0) return;

    const density = Math.min(2, devicePixelRatio);
    // Setting the size also clears the canvas, and whatever a renderer left in the pen.
    [canvas.width, canvas.height] = [camera.width * density, camera.height * density];
    const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
    pen.scale(density, density);
    if (renderer) {
      pen.save();
      pen.transform(camera.scale, 0, 0, camera.scale, ...camera.toScreen([0, 0]));
      this.guarded(() => renderer.draw(pen, { state, tick, timeMs }));
      pen.restore();
    }
    const painter = new Painter(pen, camera, ground);
    if (!renderer) painter.grid();
    if (grid && tiled) this.tiles.draw(pen, camera, grid, tiled);
    if (shows.trails) {
      this.trails.update(tick, things);
      painter.trails(things, this.trails);
    }
    if (!renderer) painter.things(things, this.groups);
    for (const ghost of model.ghosts.players) {
      const pose = ghost.update({ timeMs });
      if (pose.visible) painter.ghost(ghost, pose);
    }
    if (followed) painter.spotlight(followed);
    if (!renderer && shows.labels) painter.names(followed ? [followed, ...things] : things);
    if (!renderer && things.length > 0) painter.compass();
  }

  /** Things that only ever stand at whole numbers stand in the middle of cells. */
  private boundsOf(grid: Grid): Bounds {
    const size = this.setup.cellSizeOf(grid);
    const edge = size === 1 && this.ground.isWhole ? -0.5 : 0;
    return { x: edge, y: edge, width: grid.columns * size, height: grid.rows * size };
  }

  private describe(byGame: boolean, grid: Grid | undefined): void {
    const counts = new Map<string, number>();
    for (const group of this.things.map(groupOf)) counts.set(group, (counts.get(group) ?? 0) + 1);
    const largest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, 6);
    for (const [group] of largest) if (!this.groups.includes(group)) this.groups.push(group);
    const legend = this.groups
      .flatMap((group, index) => {
        const shape = byGame ? "" : `${"●□◇"[index % 3]} `;
        return counts.has(group) ? `${shape}${clip(group, 24)} ${counts.get(group)}` : [];
      })
      .concat(grid ? `▦ ${clip(grid.key, 24)} ${grid.columns} × ${grid.rows}` : [])
      .join("  ·  ");
    setText(this.legend, legend);
    setAttribute(
      this.canvas,
      "aria-label",
      `The world, with ${describeAxes(this.ground.axes)}. ${legend}`,
    );
    this.blank.hidden = byGame || this.things.length > 0 || grid !== undefined;
    this.switches.game.hidden = !this.renderer;
    this.switches.labels.hidden = byGame;
    this.listThings();
  }

  private fillFollowMenu(): void {
    const { followed } = this.model;
    const { followMenu } = this;
    const things = this.things.slice(0, MOST_CHOICES);
    const absent = followed && !things.some(({ key }) => key === followed.key);
    const choices = [{ key: "", label: "Follow…" }, ...(absent ? [followed] : []), ...things];
    const { options } = followMenu;
    const same =
      choices.length === options.length && choices.every(({ key }, i) => options[i].value === key);
    // An open menu must hold still while the tape plays.
    if (this.model.player.status === "playing" && followMenu.matches(":focus")) return;
    if (!same) {
      followMenu.replaceChildren(...choices.map((it) => new Option(clip(it.label, 40), it.key)));
    }
    followMenu.value = followed?.key ?? "";
  }
}
