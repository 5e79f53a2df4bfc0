// Cuts each image's hierarchies at the count that the reader asks for, and outlines the regions.

const hierarchies = JSON.parse(document.getElementById("hierarchies").textContent);
const cards = [...document.querySelectorAll(".image")];

async function finestCut(hierarchy) {
  const picture = new Image();
  picture.src = hierarchy.finest;
  await picture.decode();
  const context = new OffscreenCanvas(picture.width, picture.height).getContext("2d");
  context.drawImage(picture, 0, 0);
  return context.getImageData(0, 0, picture.width, picture.height).data.filter((_, at) => at % 4 === 0);
}

async function outline(canvas, hierarchy, count) {
  const finest = await (hierarchy.decoded ??= finestCut(hierarchy));
  const region = [];
  hierarchy.ranks.forEach((rank, at) => region.push(rank <= count ? at : region[hierarchy.parents[at]]));
  const { width, height } = canvas;
  const thickness = Math.ceil(width / 300);
  const context = canvas.getContext("2d");
  context.clearRect(0, 0, width, height);
  context.fillStyle = "#ffe100";
  finest.forEach((label, at) => {
    const x = at % width, y = (at - x) / width;
    const differs = (other) => region[finest[other] - 1] !== region[label - 1];
    if ((x + 1 < width && differs(at + 1)) || (y + 1 < height && differs(at + width))) {
      context.fillRect(x, y, thickness, thickness);
    }
  });
}

function draw(card) {
  const { regions, order } = Object.fromEntries([...card.querySelectorAll("[name]")].map((c) => [c.name, c]));
  if (!regions.value || !regions.checkValidity()) return;
  for (const figure of card.querySelectorAll("[data-metric]")) {
    const wanted = { regions: regions.value, order: order.value, ...figure.dataset };
    const hierarchy = hierarchies[cards.indexOf(card)].find(
      (one) => one.metric === wanted.metric && (!one.order || one.order === Number(wanted.order)),
    );
    outline(figure.querySelector("canvas"), hierarchy, Number(wanted.regions));
    const index = hierarchy.index[Number(wanted.regions)];
    figure.querySelector("output")?.replaceChildren(index === undefined ? "" : `index ${index.toFixed(3)}`);
  }
}

const nearing = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
  { rootMargin: "600px" },
);
for (const card of cards) {
  nearing.observe(card);
  card.addEventListener("input", () => draw(card));
}
