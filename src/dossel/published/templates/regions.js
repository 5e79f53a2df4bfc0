// Cuts each image's hierarchies at the count that the reader asks for, and outlines the regions.

const hierarchies = JSON.parse(document.getElementById("hierarchies").textContent);
const cards = [...document.querySelectorAll(".image")];
const [YELLOW] = new Uint32Array(Uint8Array.of(255, 225, 0, 255).buffer);
const drawn = new Set();

// Nothing here waits, so that a page which is about to be printed can be drawn in time.
function outline(canvas, picture, hierarchy, count) {
  const { width, height } = canvas;
  const scratch = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  scratch.drawImage(picture, 0, 0);
  const finest = scratch.getImageData(0, 0, width, height).data;
  const region = [];
  hierarchy.ranks.forEach((rank, at) => region.push(rank <= count ? at : region[hierarchy.parents[at]]));
  const regionAt = (x, y) => region[finest[4 * (y * width + x)] - 1];
  const thickness = Math.ceil(width / 200);
  // Whole pixels, not shapes: Chromium prints a cleared canvas white, over the photo.
  const lines = new ImageData(width, height);
  const pixels = new Uint32Array(lines.data.buffer);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const own = regionAt(x, y);
      if ((x + 1 < width && regionAt(x + 1, y) !== own) || (y + 1 < height && regionAt(x, y + 1) !== own)) {
        for (let row = y; row < y + thickness; row++) {
          pixels.fill(YELLOW, row * width + x, row * width + Math.min(x + thickness, width));
        }
      }
    }
  }
  canvas.getContext("2d").putImageData(lines, 0, 0);
}

function draw(card) {
  const { regions, order } = Object.fromEntries([...card.querySelectorAll("[name]")].map((c) => [c.name, c]));
  if (!regions.value || !regions.checkValidity()) return;
  const own = hierarchies[cards.indexOf(card)];
  drawn.add(card);
  for (const figure of card.querySelectorAll("[data-metric]")) {
    const wanted = { regions: regions.value, order: order.value, ...figure.dataset };
    const at = own.findIndex((one) => one.metric === wanted.metric && (!one.order || one.order === Number(wanted.order)));
    outline(figure.querySelector("canvas"), card.querySelectorAll(".finest")[at], own[at], Number(wanted.regions));
    const index = own[at].index[Number(wanted.regions)];
    figure.querySelector("output")?.replaceChildren(index === undefined ? "" : `index ${index.toFixed(3)}`);
  }
}

const drawOnce = (card) => drawn.has(card) || draw(card);
const nearing = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => drawOnce(entry.target)),
  { rootMargin: "600px" },
);
addEventListener("beforeprint", () => cards.forEach(drawOnce));
addEventListener("load", () => {
  for (const card of cards) {
    nearing.observe(card);
    card.addEventListener("input", () => draw(card));
  }
});
