// Blind marking. A mark belongs to a frame and a map, so methods that drew the same map share it.
const element = (id) => document.getElementById(id);
const maps = JSON.parse(element("maps-to-mark").textContent);
const dialog = element("marking");
const keyOf = ({ frame, map }) => `dossel-mark-1 ${frame} ${map}`;
const store = (() => {
  try {
    return localStorage;
  } catch {
    return {}; // storage is blocked: marks last until the page is closed
  }
})();
const markOf = (item) => store[keyOf(item)];
const queue = [...new Map(maps.map((item) => [keyOf(item), item])).values()];
let at = -1;

// Nobody can mark a map that they have not seen.
const allowMarks = (allowed) => (element("accept").disabled = element("reject").disabled = !allowed);

async function show(index) {
  at = index;
  if (at < 0) return dialog.close();
  allowMarks(false);
  const pictures = ["frame", "map"].map((id) => Object.assign(element(id), { src: queue[at][id] }));
  element("position").textContent = `${at + 1} of ${queue.length}`;
  element("back").disabled = at === 0;
  try {
    await Promise.all(pictures.map((picture) => picture.decode()));
    allowMarks(true);
  } catch {
    if (at === index) element("position").textContent = "Keep the thumbnails folder beside this page.";
  }
}

const showNext = () => show(queue.findIndex((item) => !markOf(item)));

function mark(verdict) {
  store[keyOf(queue[at])] = verdict;
  showNext();
}

function tally() {
  const marked = maps.filter(markOf);
  for (const row of element("tally").tBodies[0].rows) {
    const own = marked.filter((item) => item.method === row.dataset.method);
    const accepted = own.filter((item) => markOf(item) === "yes").length;
    row.cells[1].textContent = own.length;
    row.cells[2].textContent = accepted;
    row.cells[3].textContent = own.length ? `${((100 * accepted) / own.length).toFixed(1)}%` : "–";
  }
  const finished = marked.length === maps.length;
  const verb = marked.length ? "Go on marking" : "Start marking";
  element("begin").textContent = finished ? "All maps are marked" : verb;
  element("begin").disabled = finished;
  element("download").disabled = element("forget").disabled = !marked.length;
}

element("begin").onclick = () => {
  dialog.showModal();
  showNext();
};
element("accept").onclick = () => mark("yes");
element("reject").onclick = () => mark("no");
element("back").onclick = () => show(at - 1);
element("stop").onclick = () => dialog.close();
dialog.onclose = tally;
document.onkeydown = (event) => {
  const button = { a: "accept", n: "reject", arrowleft: "back" }[event.key.toLowerCase()];
  const plain = !(event.repeat || event.ctrlKey || event.metaKey || event.altKey);
  if (dialog.open && button && plain) element(button).click();
};
element("download").onclick = () => {
  const rows = maps.filter(markOf).map((item) => `${item.cells},${markOf(item)}\r\n`);
  const file = new Blob(["path,method,acceptable\r\n", ...rows.sort()], { type: "text/csv" });
  const link = { href: URL.createObjectURL(file), download: "marks.csv" };
  Object.assign(document.createElement("a"), link).click();
};
element("forget").onclick = () => {
  if (!confirm("Clear all your marks for these maps?")) return;
  for (const item of queue) delete store[keyOf(item)];
  tally();
};
tally();
