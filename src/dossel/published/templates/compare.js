// Blind marking. A mark belongs to a frame and a map, so methods that drew the same map share it.
const element = (id) => document.getElementById(id);
const maps = JSON.parse(element("maps-to-mark").textContent);
const dialog = element("marking");
const { comparison } = element("maps-to-mark").dataset;
const picturesOf = ({ frame, map }) => `${frame} ${map}`;
const keyOf = (item) => `dossel-mark-2 ${comparison} ${picturesOf(item)}`;
const store = (() => {
  try {
    return localStorage;
  } catch {
    return {}; // storage is blocked: marks last until the page is closed
  }
})();
const markOf = (item) => store[keyOf(item)];
const queue = [...new Map(maps.map((item) => [keyOf(item), item])).values()];
const unmarked = () => queue.findIndex((item) => !markOf(item));
const GLANCE_MS = 300;
let at = -1;

// Nobody can mark a map that they have not seen.
const allowMarks = (allowed) => (element("accept").disabled = element("reject").disabled = !allowed);

async function show(index) {
  at = index;
  if (!queue[at]) return dialog.close();
  allowMarks(false);
  const pictures = ["frame", "map"].map((id) => Object.assign(element(id), { src: queue[at][id] }));
  const last = unmarked() < 0 ? queue.length - 1 : unmarked();
  element("position").textContent = `${at + 1} of ${queue.length}`;
  Object.assign(element("jump"), { max: last, value: at });
  element("back").disabled = at === 0;
  element("next").disabled = at >= last;
  element("accept").ariaPressed = markOf(queue[at]) === "yes";
  element("reject").ariaPressed = markOf(queue[at]) === "no";
  try {
    const glance = new Promise((done) => setTimeout(done, GLANCE_MS));
    await Promise.all([glance, ...pictures.map((picture) => picture.decode())]);
    if (at === index) allowMarks(true);
  } catch {
    if (at === index) element("position").textContent = "Keep the thumbnails folder beside this page.";
  }
}

function mark(verdict, event) {
  if (event.detail > 1) return; // the second half of a double click
  const changing = unmarked() < 0;
  store[keyOf(queue[at])] = verdict;
  show(changing ? at + 1 : unmarked());
}

// A table as a spreadsheet may have saved it: in UTF-16, with other separators or under a title.
async function readMarks(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const text = new TextDecoder({ 255: "utf-16le", 254: "utf-16be" }[bytes[0]]).decode(bytes);
  const header = /^.*?\b(?:path|method|acceptable|pictures)"? *([,;\t|]).*$/im.exec(text);
  const [names, ...rows] = header ? cells(text.slice(header.index), header[1]) : [[]];
  const columns = names.map((name) => name.toLowerCase());
  if (!["path", "method", "acceptable"].every((name) => columns.includes(name))) {
    throw Error("it needs the columns path, method and acceptable");
  }
  return rows.map((row) => Object.fromEntries(columns.map((name, column) => [name, row[column] ?? ""])));
}

function cells(text, separator) {
  const rows = [[]];
  const cell = new RegExp(`(?: *"((?:[^"]|"")*)"|([^${separator}\\r\\n]*))([${separator}]|[\\r\\n]+|$)`, "g");
  for (const [, quoted, bare, end] of text.matchAll(cell)) {
    rows.at(-1).push((quoted?.replaceAll('""', '"') ?? bare).trim());
    if (end !== separator) rows.push([]);
  }
  return rows.filter((row) => row.some(Boolean));
}

async function load(file) {
  // A mark goes by its pictures, so that it never lands on another map. Older files have only names.
  const named = (path, method) => `${path.replace(/^'/, "")} ${method.toLowerCase()}`;
  const known = new Map(maps.flatMap((item) => [[picturesOf(item), item], [named(...cells(item.cells, ",")[0]), item]]));
  const rows = await readMarks(file);
  const odd = rows.find((row) => !/^(yes|no|)$/i.test(row.acceptable));
  if (odd) throw Error(`acceptable is yes or no, not "${odd.acceptable}"`);
  const marks = rows.filter((row) => row.acceptable).map((row) => [known.get(row.pictures || named(row.path, row.method)), row.acceptable.toLowerCase()]);
  const own = marks.filter(([item]) => item);
  const differing = own.filter(([item, verdict]) => (markOf(item) ?? verdict) !== verdict).length;
  if (differing && !confirm(`Replace your marks where the file differs (${differing})?`)) throw Error("your own marks were kept");
  for (const [item, verdict] of own) store[keyOf(item)] = verdict;
  const others = marks.length - own.length;
  return `Marks loaded: ${own.length}.${others ? ` Left out, as their maps are not in this comparison: ${others}.` : ""}`;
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
  const verb = marked.length ? "Go on marking" : "Start marking";
  element("begin").textContent = marked.length === maps.length ? "Change marks" : verb;
  element("download").disabled = element("forget").disabled = !marked.length;
}

element("begin").onclick = () => {
  dialog.showModal();
  show(Math.max(unmarked(), 0));
};
element("accept").onclick = (event) => mark("yes", event);
element("reject").onclick = (event) => mark("no", event);
element("back").onclick = () => show(at - 1);
element("next").onclick = () => show(at + 1);
element("jump").oninput = (event) => show(event.target.valueAsNumber);
element("stop").onclick = () => dialog.close();
dialog.onclose = tally;
document.onkeydown = (event) => {
  const button = { a: "accept", n: "reject", arrowleft: "back", arrowright: "next" }[event.key.toLowerCase()];
  const plain = !(event.repeat || event.ctrlKey || event.metaKey || event.altKey);
  if (!(dialog.open && button && plain)) return;
  event.preventDefault();
  element(button).click();
};
element("download").onclick = () => {
  const rows = maps.filter(markOf).map((item) => `${item.cells},${markOf(item)},${picturesOf(item)}\r\n`);
  const file = new Blob(["path,method,acceptable,pictures\r\n", ...rows.sort()], { type: "text/csv" });
  const link = { href: URL.createObjectURL(file), download: "marks.csv" };
  Object.assign(document.createElement("a"), link).click();
};
element("load").onclick = () => element("file").click();
element("file").onchange = async ({ target }) => {
  const [file] = target.files;
  const textContent = await load(file).catch((error) => `Nothing was loaded from ${file.name}: ${error.message}.`);
  Object.assign(element("loaded"), { textContent, hidden: false });
  target.value = "";
  tally();
};
element("forget").onclick = () => {
  if (!confirm("Clear all your marks in this comparison?")) return;
  for (const item of queue) delete store[keyOf(item)];
  tally();
};
tally();
