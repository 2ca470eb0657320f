// Names reach the page through textContent only, so they are never read as markup.

const byId = (id) => document.getElementById(id);
const board = byId("board");
const rows = [...board.tBodies[0].rows];
const headings = [...board.tHead.rows[0].cells];
const verdicts = JSON.parse(byId("verdicts").textContent);
const collator = new Intl.Collator(undefined, { numeric: true });
const MOST_OPENED = 4;

function counted(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const each of headings) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const compare = heading.matches(".learner") ? collator.compare : (a, b) => a - b;
  const keyed = rows.map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: cell.dataset.value ?? cell.textContent };
  });
  // Unranked learners have empty cells, and stay last in either direction.
  keyed.sort((a, b) => !a.key - !b.key || sign * compare(a.key, b.key));
  board.tBodies[0].append(...keyed.map(({ row }) => row));
}

function filter() {
  const folded = (text) => text.normalize().toLowerCase();
  const wanted = folded(byId("filter").value.trim());
  for (const row of rows) {
    row.hidden = !folded(row.querySelector(".learner").textContent).includes(wanted);
  }
  const shown = rows.filter((row) => !row.hidden).length;
  byId("shown").textContent = `${shown.toLocaleString("en")} of ${counted(rows.length, "learner")}`;
}

async function inflate(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new DataView(await new Response(stream).arrayBuffer());
}

let inflated;

// The cells in which a learner loses, by opponent. drill_down.py describes the layout.
async function lossesOf(learner) {
  const data = await (inflated ??= inflate(verdicts.losses));
  const count = verdicts.learners.length;
  const rowBytes = Math.ceil(count / 8);
  const cellBytes = 4 * count + verdicts.covered * rowBytes;
  const cells = verdicts.learners.map(() => []);
  for (let cell = 0; cell < verdicts.datasets.length; cell++) {
    const row = cell * cellBytes + 4 * count + learner * rowBytes;
    for (let place = 0; place < count; place++) {
      if ((data.getUint8(row + (place >> 3)) >> (place & 7)) & 1) {
        cells[data.getUint32(cell * cellBytes + 4 * place, true)].push(cell);
      }
    }
  }
  return cells
    .map((own, opponent) => ({ name: verdicts.learners[opponent], cells: own }))
    .filter((each) => each.cells.length)
    .sort((a, b) => b.cells.length - a.cells.length);
}

function whereLost(cells) {
  const measures = new Map();
  for (const cell of cells) {
    const dataset = verdicts.datasets[cell];
    measures.set(dataset, [...(measures.get(dataset) ?? []), verdicts.measures[cell]]);
  }
  const items = [...measures].map(([dataset, own]) =>
    element("li", element("b", dataset), `: ${own.join(", ")}`));
  return element("ul", ...items);
}

function opponentEntry({ name, cells }, isOpen) {
  const summary = element("summary", element("b", name), `: ${counted(cells.length, "loss", "losses")}`);
  const entry = element("details", summary);
  // Filled when first opened: a thousand full lists would take seconds.
  const fill = () => entry.children.length > 1 || entry.append(whereLost(cells));
  entry.addEventListener("toggle", fill);
  if (isOpen) fill();
  entry.open = isOpen;
  return entry;
}

async function showLosses(learner) {
  const isCovered = learner < verdicts.covered;
  const opponents = isCovered ? await lossesOf(learner) : [];
  const total = opponents.reduce((sum, each) => sum + each.cells.length, 0);
  let summary = `${counted(total, "loss", "losses")} to ${counted(opponents.length, "learner")}.`;
  if (!total) summary = "It loses to nobody.";
  if (!isCovered) summary = "This report has no room for its losses. Use resultsdb compare.";
  byId("losses-title").textContent = `Whom ${verdicts.learners[learner]} loses to`;
  byId("losses-summary").textContent = summary;
  byId("losses-list").replaceChildren(
    ...opponents.map((each, place) => opponentEntry(each, place < MOST_OPENED)));
  if (!byId("losses").open) byId("losses").showModal();
  byId("losses").scrollTop = 0;
}

board.addEventListener("click", ({ target }) => {
  const heading = target.closest("thead th");
  if (heading) sortBy(heading);
  else if (target.dataset.learner) showLosses(Number(target.dataset.learner));
});
byId("filter").addEventListener("input", filter);
filter();
