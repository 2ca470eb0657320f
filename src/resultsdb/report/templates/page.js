// Names reach the page as text nodes only, so they are never read as markup.

const byId = (id) => document.getElementById(id);
const collator = new Intl.Collator(undefined, { numeric: true });
const folded = (text) => text.normalize().toLowerCase();
const MOST_FOUND = 1000;
const MOST_OPPONENTS = 200;

function counted(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

function listed(names) {
  return new Intl.ListFormat("en-GB").format(names);
}

// `element("td.words", ...)` has the class `words`.
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

// The first `nWords` columns are aligned as text. The very first stays in view.
function table(label, headings, rows, nWords = 1) {
  const kind = (index) => (index ? (index < nWords ? ".words" : "") : ".name");
  const line = (cells, tag) =>
    element("tr", ...cells.map((cell, i) => element((i ? tag : "th") + kind(i), cell)));
  const head = element("thead", line(headings, "th"));
  const body = element("tbody", ...rows.map((cells) => line(cells, "td")));
  const region = element("div.scroll.tall", element("table", head, body));
  return Object.assign(region, { tabIndex: 0, role: "region", ariaLabel: label });
}

// Filled when first opened: a thousand full tables would take seconds.
function folding(summary, contents) {
  const made = element("details", element("summary", ...summary));
  made.addEventListener("toggle", () => made.append(element("div", ...contents())), { once: true });
  return made;
}

async function inflate(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

// page.py describes the data.
const packed = JSON.parse(byId("data").textContent);
const study = await (await inflate(packed.study)).json();
const binary = new DataView(await (await inflate(packed.verdicts)).arrayBuffer());
const { learners } = study;

// ---- Verdicts

const rowBytes = Math.ceil(learners.length / 8);

// 1, 0 or -1 for learner a against b, or null where they have no verdict.
function outcome(offset, a, b) {
  const place = (learner) => binary.getUint16(offset + 2 * learner, true);
  const bit = (plane, row, column) => {
    const start = offset + 2 * learners.length + (plane * learners.length + row) * rowBytes;
    return (binary.getUint8(start + (place(column) >> 3)) >> (place(column) & 7)) & 1;
  };
  return bit(1, a, b) ? bit(0, b, a) - bit(0, a, b) : null;
}

function pValue(offset, row, column) {
  const p = binary.getUint16(offset + 2 * (row * learners.length + column), true) / 10000;
  return p > 1 ? "–" : p ? p.toFixed(4) : "< 0.0001";
}

function record(a, b) {
  const found = { 1: 0, 0: 0, [-1]: 0, byAbsence: 0 };
  for (const measure of study.measures) {
    measure.cells.forEach((offset, row) => {
      const verdict = outcome(offset, a, b);
      if (verdict === null) return;
      found[verdict] += 1;
      const scores = measure.scores[row];
      found.byAbsence += study.byDataset && (scores[a] === null || scores[b] === null);
    });
  }
  return found;
}

function spell(found) {
  const counts = [counted(found[1], "win"), counted(found[0], "tie"), counted(found[-1], "loss", "losses")];
  const absent = found.byAbsence ? ` (${found.byAbsence.toLocaleString("en")} from a missing result)` : "";
  return counts.join(", ") + absent;
}

function verdictMark(verdict, words) {
  return verdict === null ? "not compared" : element(["span.loss", "span", "span.win"][verdict + 1], words[verdict + 1]);
}

const scoreText = (text) => text ?? element("span.absent", "missing");

// ---- Two learners

function difference(measure, a, b) {
  const gaps = measure.values.filter((row) => row[a] !== null && row[b] !== null).map((row) => row[a] - row[b]);
  const mean = gaps.reduce((sum, gap) => sum + gap / gaps.length, 0);
  if (!gaps.length || Number.isNaN(mean)) return "–";
  const notation = mean && (Math.abs(mean) < 1e-6 || Math.abs(mean) > 1e9) ? "scientific" : "standard";
  const style = { maximumSignificantDigits: 3, signDisplay: "exceptZero", notation };
  const over = gaps.length < measure.values.length ? ` on ${counted(gaps.length, "dataset")}` : "";
  return mean.toLocaleString("en", style).replace("-", "−") + over;
}

function eachDataset(a, b) {
  const rows = study.measures.flatMap((measure) =>
    measure.datasets.map((dataset, row) => {
      const scores = [a, b].map((learner) => measure.scores[row][learner]);
      const why = scores.includes(null) ? ", missing result" : "";
      const words = ["loss", "tie", "win"].map((word) => word + why);
      const verdict = study.byDataset ? [verdictMark(outcome(measure.cells[row], a, b), words)] : [];
      return [study.datasets[dataset], measure.name, ...verdict, ...scores.map(scoreText)];
    }));
  const headings = ["Dataset", "Measure", ...(study.byDataset ? ["Verdict"] : []), learners[a], learners[b]];
  return [table("Each dataset", headings, rows, headings.length - 2), element("p.note", study.scoreKey)];
}

function comparison(a, b) {
  const [low, high] = [Math.min(a, b), Math.max(a, b)];
  const rows = study.measures.map((measure) => [
    measure.title,
    verdictMark(outcome(measure.overall, a, b), ["worse", measure.tie, "better"]),
    difference(measure, a, b),
    pValue(measure.pValues, low, high),
    ...(study.adjusted ? [pValue(measure.pValues, high, low)] : []),
  ]);
  const headings = ["Measure", "Overall", "Difference", "p", ...(study.adjusted ? [study.adjusted] : [])];
  return [
    table("Overall verdicts", headings, rows, 2),
    element("p.note", study.overallKey),
    folding(["Scores on each dataset"], () => eachDataset(a, b)),
  ];
}

function showPair() {
  const [a, b] = ["first", "second"].map((id) => byId(id).selectedIndex);
  if (a === b) return byId("pair-result").replaceChildren(element("p", "Choose two different learners."));
  const found = record(a, b);
  const counts = found[1] + found[0] + found[-1] ? spell(found) : "they were not compared";
  const summary = element("p", element("b", learners[a]), " against ", element("b", learners[b]), `: ${counts}.`);
  byId("pair-result").replaceChildren(summary, ...comparison(a, b));
}

// ---- The leaderboard

const board = byId("board");
const rows = [...board.tBodies[0].rows];
const headings = [...board.querySelectorAll("thead th")];

// Paper gets the plain text, as a browser leaves buttons out of the headings that it repeats.
function makeButton(cell, act) {
  const copy = cell.cloneNode(true);
  const button = element("button", ...cell.childNodes);
  button.addEventListener("click", act);
  cell.replaceChildren(button, element("span.on-paper", ...copy.childNodes));
}

function sortBy(heading) {
  const reversed = { ascending: "descending", descending: "ascending" }[heading.ariaSort];
  for (const each of headings) each.ariaSort = null;
  heading.ariaSort = reversed ?? heading.dataset.best;
  const sign = heading.ariaSort === "ascending" ? 1 : -1;
  const compare = heading.matches(".learner") ? collator.compare : (a, b) => a - b;
  const keyed = rows.map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: cell.dataset.value?.replace("inf", "Infinity") ?? cell.firstChild?.textContent };
  });
  // Unranked learners have empty cells, and stay last in either direction.
  keyed.sort((a, b) => !a.key - !b.key || sign * compare(a.key, b.key));
  board.tBodies[0].append(...keyed.map(({ row }) => row));
  board.parentElement.scrollTop = 0;
}

function filter(text) {
  for (const id of ["filter", "score-learner"]) if (byId(id).value !== text) byId(id).value = text;
  const wanted = folded(text.trim());
  for (const row of rows) {
    row.hidden = !folded(row.querySelector(".learner").firstChild.textContent).includes(wanted);
  }
  const shown = rows.filter((row) => !row.hidden).length.toLocaleString("en");
  byId("shown").textContent =
    wanted && `Filtered by “${text.trim()}”: ${shown} of ${counted(rows.length, "learner")}.`;
  findScores();
}

// ---- Scores

function findScores() {
  const [learner, dataset] = ["score-learner", "score-dataset"].map((id) => byId(id).value.trim());
  byId("all-scores").hidden = Boolean(learner || dataset);
  if (!learner && !dataset) return byId("found-scores").replaceChildren();
  const matching = (names, text) => [...names.keys()].filter((i) => folded(names[i]).includes(folded(text)));
  const datasets = matching(study.datasets, dataset);
  const pairs = matching(learners, learner).flatMap((each) => datasets.map((where) => [each, where]));
  const found = pairs.slice(0, MOST_FOUND).map(([each, where]) => [
    learners[each],
    study.datasets[where],
    ...study.measures.map((measure) => {
      const row = measure.scores[measure.datasets.indexOf(where)];
      return row ? scoreText(row[each]) : element("span.absent", "left out");
    }),
  ]);
  const terms = [learner && `learner “${learner}”`, dataset && `dataset “${dataset}”`].filter(Boolean);
  const first = pairs.length > MOST_FOUND ? `the first ${MOST_FOUND.toLocaleString("en")} of ` : "";
  byId("found-scores").replaceChildren(
    element("p.note", `Filtered by ${listed(terms)}: ${first}${counted(pairs.length, "row")}. ${study.scoreKey}`),
    table("Scores found", ["Learner", "Dataset", ...study.measures.map((each) => each.name)], found, 2));
}

// ---- One learner

const dialog = document.querySelector("dialog");

function showLearner(learner) {
  const opponents = [...learners.keys()]
    .map((other) => ({ other, found: record(learner, other) }))
    .filter(({ found }) => found[1] + found[0] + found[-1])
    .sort((a, b) => b.found[-1] - a.found[-1]);
  const entry = ({ other, found }) =>
    folding(["Against ", element("b", learners[other]), `: ${spell(found)}`], () => comparison(learner, other));
  const rest = opponents.slice(MOST_OPPONENTS);
  const nBeating = opponents.filter(({ found }) => found[-1]).length;
  const beaten = nBeating
    ? `It loses at least once to ${nBeating.toLocaleString("en")} of ${counted(opponents.length, "opponent")}.`
      + " Those that beat it most often come first."
    : "It loses to none of these.";
  byId("learner-title").textContent = learners[learner];
  byId("learner-record").replaceChildren(
    ...study.summaries[learner].map((text) => element("p", text)),
    element("h3", "Its record against each opponent"),
    element("p.note", beaten),
    ...opponents.slice(0, MOST_OPPONENTS).map(entry),
    ...(rest.length ? [folding([`${counted(rest.length, "more opponent")}`], () => rest.map(entry))] : []));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

// An open learner is a step in the history, so that Back closes it.
function followHistory() {
  const learner = history.state?.learner;
  if (learner in learners) showLearner(learner);
  else dialog.close();
}

// ---- Values in figures

const tip = byId("tip");
const marker = element("div.marker");

function hideTip() {
  tip.hidden = true;
  marker.remove();
}

function placeTip() {
  if (!marker.isConnected) return;
  const at = marker.getBoundingClientRect();
  const { clientWidth, clientHeight } = document.documentElement;
  tip.hidden = at.bottom < 0 || at.top > clientHeight;
  tip.style.left = "0";
  const centred = at.left + (at.width - tip.offsetWidth) / 2;
  const above = at.top - tip.offsetHeight - 6;
  tip.style.left = `${Math.max(4, Math.min(centred, clientWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${above < 0 ? at.bottom + 6 : above}px`;
}

function addTips(figure, every) {
  const [region, picture] = [".scroll", ".picture"].map((each) => figure.querySelector(each));
  const tips = every.map(([left, top, width, height, text]) =>
    ({ left, top, width, height, text, x: left + width / 2, y: top + height / 2 }));
  const nearest = (among, distance) =>
    among.reduce((best, each) => (best && distance(best) <= distance(each) ? best : each), null);
  let current = tips[0];

  function show(chosen) {
    current = chosen;
    for (const side of ["left", "top", "width", "height"]) marker.style[side] = `${100 * chosen[side]}%`;
    picture.append(marker);
    tip.textContent = chosen.text;
    placeTip();
  }

  function point({ clientX, clientY }) {
    const box = picture.getBoundingClientRect();
    const [x, y] = [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
    const under = tips.filter((t) => 2 * Math.abs(x - t.x) <= t.width && 2 * Math.abs(y - t.y) <= t.height);
    if (under.length) show(nearest(under, (t) => Math.hypot(x - t.x, y - t.y)));
    else hideTip();
  }

  picture.addEventListener("pointermove", point);
  picture.addEventListener("click", point);
  picture.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hideTip());
  region.addEventListener("focus", () => region.matches(":focus-visible") && show(current));
  region.addEventListener("blur", hideTip);
  region.addEventListener("keydown", (event) => {
    if (event.key === "Escape") hideTip();
    const [dx, dy] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [];
    const along = (t) => dx * (t.x - current.x) + dy * (t.y - current.y);
    const aside = (t) => Math.abs(dy * (t.x - current.x) + dx * (t.y - current.y));
    const next = nearest(tips.filter((t) => along(t) > 0.001), (t) => along(t) + 3 * aside(t));
    if (!next) return;
    event.preventDefault();
    show(next);
    marker.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}

// ---- Wiring

for (const heading of headings) makeButton(heading, () => sortBy(heading));
for (const row of rows.filter((each) => each.dataset.learner)) {
  makeButton(row.querySelector(".learner"), () => {
    history.pushState({ learner: Number(row.dataset.learner) }, "");
    followHistory();
  });
}
addEventListener("popstate", followHistory);
dialog.addEventListener("close", () => !dialog.open && history.state && history.back());
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());

["first", "second"].forEach((id, side) => {
  byId(id).append(...learners.map((name) => element("option", name)));
  byId(id).selectedIndex = study.firstPair[side];
  byId(id).addEventListener("change", showPair);
});
for (const id of ["filter", "score-learner"]) byId(id).addEventListener("input", ({ target }) => filter(target.value));
byId("score-dataset").addEventListener("input", findScores);

for (const [name, tips] of Object.entries(study.tips)) if (tips.length) addTips(byId(`figure-${name}`), tips);
addEventListener("scroll", placeTip, true);

// The style sheet opens them for paper too, in browsers that are new enough.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("#all-scores details:not([open])");
  for (const each of closed) each.open = true;
  addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)), { once: true });
});

showPair();
filter(byId("filter").value);
followHistory();
document.documentElement.classList.add("has-scripts");
