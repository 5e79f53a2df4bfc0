// The map view: the flight on the ground, with every sighting. A unit of the map is a metre.

import { ask, coalesced, query } from "./api.js";
import { $, complain, cover, element, toast } from "./dom.js";
import { kindName, say } from "./words.js";

const COLOURS = { to_review: "#ffc53d", confirmed: "#ff6a3d", dismissed: "#9baaa1" };
const NEW = "#ff5c8a";
const TILE = 256;
const MOST_OUTLINES = 300;
const OUTLINES_FROM = -2;

export class Atlas {
  #map;
  #reply;
  #shown = [];
  #wanted;
  #outlined = new Map();

  /** `open(id)` shows one sighting, and `choose(ids)` many. */
  constructor(open, choose) {
    Object.assign(this, { open, choose });
    $("atlas-layers").oninput = () => this.#showLayers();
    $("atlas-states").oninput = () => this.#showSightings();
    $("atlas-select").onclick = () => this.#selecting($("atlas-select").ariaPressed !== "true");
    $("atlas-fit").onclick = () => this.#fit();
    $("sheet").addEventListener("close", () => $("map").hidden || this.show().catch(complain));
  }

  async show([id] = []) {
    const reply = await ask("map");
    cover($("atlas-cover"), reply.lacking && say(`atlas.${reply.lacking}`));
    if (reply.lacking) return;
    const isNew = reply.version !== this.#reply?.version;
    this.#reply = reply;
    this.#map ??= this.#build();
    this.#map.invalidateSize();
    const wanted = reply.sightings.find(([own]) => own === Number(id));
    if (wanted) this.#map.setView(wanted.slice(1, 3), 1, { animate: false });
    else if (isNew) this.#fit();
    if (isNew) this.#showGround();
    this.#wanted = Number(id);
    this.#showSightings();
    for (const state of ["examined", "hidden"]) $(`atlas-${state}`).textContent = say("size.hectares", { area: reply[state] });
    $("atlas-unplaced").textContent = reply.unplaced ? say("track.unplaced", { n: reply.unplaced }) : "";
  }

  /** Act on a key, and say whether it meant anything. */
  key({ key, ctrlKey, metaKey }) {
    const pan = (x, y) => () => this.#map.panBy([120 * x, 120 * y]);
    const action = {
      "+": () => this.#map.zoomIn(), "=": () => this.#map.zoomIn(), "-": () => this.#map.zoomOut(),
      f: () => this.#fit(), b: () => $("atlas-select").click(), escape: () => this.#selecting(false),
      arrowleft: pan(-1, 0), arrowright: pan(1, 0), arrowup: pan(0, -1), arrowdown: pan(0, 1),
    }[key.toLowerCase()];
    if (!action || !this.#map || ctrlKey || metaKey) return false;
    action();
    return true;
  }

  #build() {
    const map = L.map("atlas", {
      crs: L.CRS.Simple, minZoom: -16, maxZoom: 4, zoomSnap: 0.25, renderer: L.canvas(),
      attributionControl: false, boxZoom: false, keyboard: false, zoomControl: false,
    });
    L.control.scale({ imperial: false }).addTo(map);
    L.control.zoom({ zoomInTitle: say("zoomIn"), zoomOutTitle: say("zoomOut") }).addTo(map);
    this.tiles = L.tileLayer("", { minZoom: -16, maxZoom: 4, updateWhenZooming: false });
    for (const name of ["areas", "track", "outlines"]) this[name] = L.featureGroup().addTo(map);
    // Drawn on tiles, since a marker for each of many thousands would take seconds to make.
    this.dots = L.gridLayer({ minZoom: -16, maxZoom: 4, updateWhenZooming: false, pane: "markerPane" });
    this.dots.createTile = (place) => this.#dotsTile(place);
    map.on("click", ({ latlng }) => this.#under(latlng) && this.open(this.#under(latlng).id));
    map.on("mousemove", ({ latlng, latlng: { lat: north, lng: east } }) => {
      const { id, kind, change } = this.#under(latlng) ?? {};
      $("atlas").classList.toggle("pointing", Boolean(id));
      $("atlas").title = id ? [kind ? kindName(kind) : say("kind.frame"), change && say(`change.${change}`)].filter(Boolean).join(" · ") : "";
      const { origin, degrees } = this.#reply;
      const longitude = ((origin[1] + east * degrees[1] + 540) % 360) - 180;
      $("atlas-place").textContent = `${(origin[0] + north * degrees[0]).toFixed(5)}, ${longitude.toFixed(5)}`;
    });
    this.showOutlines = coalesced(() => this.#showOutlines().catch(complain));
    map.on("moveend", this.showOutlines);
    $("atlas").addEventListener("pointerdown", (event) => this.#dragBox(event), true);
    return map;
  }

  #fit() {
    this.#map?.fitBounds(this.#reply.bounds, { padding: [20, 20], maxZoom: 3, animate: false });
  }

  #showGround() {
    const { areas, flown, blind } = this.#reply;
    const plain = { interactive: false, fill: false };
    this.areas.clearLayers();
    for (const { name, rings } of areas) {
      const area = L.polygon(rings, { ...plain, color: "#d9a6ff", weight: 2, dashArray: "8 5" }).addTo(this.areas);
      area.bindTooltip(element("span", {}, name), { permanent: true, direction: "center", className: "area-name" });
    }
    this.track.clearLayers();
    L.polyline(flown, { ...plain, color: "#e9f0eb", weight: 1, opacity: 0.6 }).addTo(this.track);
    L.polyline(blind, { ...plain, color: "#96a5dc", weight: 6, smoothFactor: 0 }).addTo(this.track);
    this.#showLayers();
  }

  #showLayers() {
    if (!this.#map) return;
    const [pictures, gaps, track] = ["pictures", "gaps", "track"].map((name) => $(`atlas-${name}`).checked);
    this.tiles.setUrl(`api/${query("map/tiles/{z}/{x}/{y}", { pictures, gaps, v: this.#reply.version })}`).addTo(this.#map);
    if (track) this.track.addTo(this.#map).bringToBack();
    else this.track.remove();
  }

  #showSightings() {
    if (!this.#map) return;
    const ticked = [...$("atlas-states").querySelectorAll(":checked")].map((box) => box.value);
    this.outlines.clearLayers();
    this.#outlined.clear();
    this.#shown = this.#reply.sightings
      .map(([id, north, east, state, change, kind]) => ({ id, north, east, state, change, kind }))
      .filter(({ state }) => ticked.includes(state));
    this.dots.remove().addTo(this.#map);
    $("atlas-count").textContent = say("atlas.count", { n: this.#shown.length });
    this.showOutlines();
  }

  #dotsTile({ x: column, y: row, z }) {
    const tile = element("canvas", { width: TILE * devicePixelRatio, height: TILE * devicePixelRatio });
    const [pen, scale] = [tile.getContext("2d"), 2 ** z];
    pen.scale(tile.width / TILE, tile.width / TILE);
    const size = z < -4 && this.#shown.length > 1000 ? 0.4 : 1; // or they would hide the ground
    // The best are drawn last, and so lie on top.
    for (const { id, north, east, state, change } of this.#shown.toReversed()) {
      const [x, y] = [east * scale - column * TILE, -north * scale - row * TILE];
      if (Math.min(x, y) < -16 || Math.max(x, y) > TILE + 16) continue;
      const isNew = ["new", "grown"].includes(change);
      Object.assign(pen, { fillStyle: COLOURS[state], strokeStyle: isNew ? NEW : "#0e1311", lineWidth: size * (isNew ? 3 : 1.5) });
      pen.beginPath();
      pen.arc(x, y, id === this.#wanted ? 11 : size * (change === "known" ? 4 : 6), 0, 2 * Math.PI);
      pen.fill();
      pen.stroke();
    }
    return tile;
  }

  /** The nearest sighting within a finger's reach. */
  #under({ lat, lng }) {
    let [nearest, reach] = [null, 12 / 2 ** this.#map.getZoom()];
    for (const one of this.#shown) {
      const away = Math.hypot(one.north - lat, one.east - lng);
      if (away < reach) [nearest, reach] = [one, away];
    }
    return nearest;
  }

  async #showOutlines() {
    const zoom = this.#map.getZoom();
    $("atlas-zoom").hidden = Math.round(zoom) >= this.#reply.picturesFrom;
    const ids = this.#within(this.#map.getBounds().pad(0.3)).filter((id) => !this.#outlined.has(id));
    if (zoom < OUTLINES_FROM || !ids.length || ids.length > MOST_OUTLINES) return;
    for (const [id, rings] of Object.entries(await ask(query("map/outlines", { ids })))) {
      const color = COLOURS[this.#shown.find((one) => one.id === Number(id))?.state];
      if (!color || this.#outlined.has(Number(id))) continue;
      const outline = L.polygon(rings, { color, weight: 1.5, fillOpacity: 0.08, interactive: false });
      this.#outlined.set(Number(id), outline.addTo(this.outlines).bringToBack());
    }
  }

  /** The ids of the sightings that show in these bounds, best first. */
  #within(bounds) {
    return this.#shown.filter(({ north, east }) => bounds.contains([north, east])).map(({ id }) => id);
  }

  #selecting(on) {
    $("atlas-select").ariaPressed = on;
    $("atlas").classList.toggle("leaflet-crosshair", on);
    this.#map?.dragging[on ? "disable" : "enable"]();
  }

  #dragBox(down) {
    if (!(down.shiftKey || $("atlas-select").ariaPressed === "true") || down.target.closest(".leaflet-control")) return;
    const at = (event) => this.#map.mouseEventToLatLng(event);
    const [start, finished] = [at(down), new AbortController()];
    const box = L.rectangle([start, start], { color: "#6fd39a", weight: 1.5, interactive: false }).addTo(this.#map);
    const finish = ({ type }) => {
      finished.abort();
      box.remove();
      this.#selecting(false);
      const ids = type === "pointerup" ? this.#within(box.getBounds()) : [];
      if (ids.length) this.choose(ids).catch(complain);
      else toast(say("atlas.nothing"));
    };
    addEventListener("pointermove", (event) => box.setBounds([start, at(event)]), { signal: finished.signal });
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, finish, { signal: finished.signal });
  }
}
