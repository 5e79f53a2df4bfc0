// Requests to the local server. Addresses are relative, so each carries this launch's token.

import { local } from "./words.js";

export class Refusal extends Error {
  /** `status` is the HTTP status, or 0 if the server did not answer. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get isConflict() {
    return this.status === 409;
  }

  /** The server has stopped, or is another launch with another token. */
  get isLost() {
    return this.status === 0 || this.status === 403;
  }
}

async function send(path, body, more) {
  const options =
    body === undefined
      ? {}
      : { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, { ...options, ...more }).catch(() => {
    throw new Refusal(0, "");
  });
  if (response.ok) return response;
  const told = await response.json().catch(() => ({}));
  throw new Refusal(response.status, local(told.phrase) || (told.detail ?? response.statusText));
}

/** GET, or POST if there is a body. */
export async function ask(path, body, options) {
  return (await send(path, body, options)).json();
}

/** A path with values after it. An array's items each get the name. */
export function query(path, values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  return `${path}?${new URLSearchParams(pairs)}`;
}

/** Raw planes of pixels: `{ width, height, buffer }` and whatever else the server says of them. */
export async function askRaster(path, body) {
  const response = await send(path, body);
  return { ...JSON.parse(response.headers.get("Dossel-Raster")), buffer: await response.arrayBuffer() };
}

export async function askPicture(path) {
  return createImageBitmap(await (await send(path)).blob());
}

/** A picture, and the box of its frame that it covers. */
export async function askImage(path) {
  const response = await send(path);
  return { box: JSON.parse(response.headers.get("Dossel-Box")), image: await createImageBitmap(await response.blob()) };
}

export async function download(path) {
  const response = await send(path);
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Wrap `work` so that calls made while it runs collapse into one more run. */
export function coalesced(work) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}
