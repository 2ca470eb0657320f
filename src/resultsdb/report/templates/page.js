// Names reach the page as text nodes only, so they are never read as markup.

const collator = new Intl.Collator(undefined, { numeric: true });
const folded = (text) => text.normalize().toLowerCase();
const MOST_FOUND = 1000;
const MOST_OPPONENTS = 200;
const MOST_REASONS = 5;

const commas = (count) => count.toLocaleString("en");
const counted = (count, noun, plural = `${noun}s`) => `${commas(count)} ${count === 1 ? noun : plural}`;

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

// On a phone a row is too long for a line, so it wraps and each cell shows its own heading.
function cards(label, headings, rows, nWords) {
  const region = table(label, headings, rows, nWords);
  region.classList.add("cards");
  for (const cell of region.querySelectorAll("td")) cell.dataset.heading = headings[cell.cellIndex];
  return region;
}

// Filled when first opened: a thousand full tables would take seconds.
function folding(summary, contents) {
  const made = element("details", element("summary", ...summary));
  made.addEventListener("toggle", () => made.append(element("div", ...contents())), { once: true });
  return made;
}

const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

async function inflate(base64) {
  return new Response(new Blob([bytesOf(base64)]).stream().pipeThrough(new DecompressionStream("deflate")));
}

// The board in view, whose data look_ups.py describes. Only its controls can be reached.
let article, study, binary, learners;
const byId = (id) => document.getElementById(id + article.dataset.suffix);

function use(board) {
  ({ article, study, binary } = board);
  learners = study.learners;
}

async function unpack(article) {
  const packed = JSON.parse(article.querySelector("script").textContent);
  const study = await (await inflate(packed.study)).json();
  return { article, study, binary: new DataView(await (await inflate(packed.binary)).arrayBuffer()) };
}

// ---- Searching

const has = (name, text) => folded(name).includes(folded(text));
const matching = (names, text) => [...names.keys()].filter((index) => has(names[index], text));

// Why a search for `text` finds less than it might, from pairs of a name and a reason.
function whyNotFound(noun, text, names, absent) {
  const reasons = absent.filter(([name]) => text && has(name, text)).map((pair) => pair.join(" "));
  if (reasons.length > MOST_REASONS) reasons.splice(MOST_REASONS, Infinity, "There are more like these.");
  if (!reasons.length && !matching(names, text).length) reasons.push(`No ${noun} on this board has “${text}” in its name.`);
  return reasons.map((reason) => element("p.reason", reason));
}

// ---- Verdicts

// 1, 0 or -1 for learner a against b, or null where they have no verdict.
function outcome(offset, a, b) {
  const rowBytes = Math.ceil(learners.length / 8);
  const place = (learner) => binary.getUint16(offset + 2 * learner, true);
  const bit = (plane, row, column) => {
    const start = offset + 2 * learners.length + (plane * learners.length + row) * rowBytes;
    return (binary.getUint8(start + (place(column) >> 3)) >> (place(column) & 7)) & 1;
  };
  return bit(1, a, b) ? bit(0, b, a) - bit(0, a, b) : null;
}

function record(a, b) {
  const tally = { 1: 0, 0: 0, [-1]: 0, byAbsence: 0 };
  for (const measure of study.measures) {
    measure.cells.forEach((offset, row) => {
      const verdict = outcome(offset, a, b);
      if (verdict === null) return;
      tally[verdict] += 1;
      const scores = measure.scores[row];
      tally.byAbsence += study.byDataset && (scores[a] === null || scores[b] === null);
    });
  }
  return tally;
}

function spell(tally) {
  const counts = [counted(tally[1], "win"), counted(tally[0], "tie"), counted(tally[-1], "loss", "losses")];
  const absent = tally.byAbsence ? ` (${commas(tally.byAbsence)} from a missing result)` : "";
  return counts.join(", ") + absent;
}

function verdictMark(verdict, words) {
  return verdict === null ? "not compared" : element(["span.loss", "span", "span.win"][verdict + 1], words[verdict + 1]);
}

function score(measure, row, learner) {
  const text = measure.scores[row][learner];
  if (text === null) return element("span.absent", "missing");
  const spread = text.includes("±") ? [" ", element("small", measure.spreads[row])] : [];
  return element(measure.ranks[row][learner] ? "span" : "b", text, ...spread);
}

// ---- Two learners

const SIDES = ["first", "second"];

const FIGURES = ["outcome", "disagrees", "hasTooFew", "difference", "low", "high", "n", "p", "followsCases", "holm"];

// The figures of a against b in one of the `nParts` parts of a list, or null if it stops short.
function figuresOf({ numbers, offset, size, nPairs }, a, b, part = 0, nParts = 1) {
  const [first, second] = a < b ? [a, b] : [b, a];
  const pair = first * learners.length - (first * (first + 1)) / 2 + second - first - 1;
  if (pair >= nPairs / nParts) return null;
  const read = (name) => {
    const place = FIGURES.indexOf(name) * nPairs + (part * nPairs) / nParts + pair;
    const byte = (plane) => binary.getUint8(offset + plane * size + place) << (8 * plane);
    return numbers[byte(0) + byte(1) + byte(2)];
  };
  // Only the pairs in order are stored.
  const signed = (name, mirror = name) => (a < b ? read(name) : read(mirror) && -read(mirror));
  return { read, outcome: signed("outcome"), difference: signed("difference"), low: signed("low", "high"), high: signed("high", "low") };
}

function amount(value, isRelative) {
  if (value === null) return "–";
  const notation = value && (Math.abs(value) < 1e-6 || Math.abs(value) > 1e9) ? "scientific" : "standard";
  const style = { style: isRelative ? "percent" : "decimal", maximumSignificantDigits: 3, signDisplay: "exceptZero", notation };
  return value.toLocaleString("en", style).replace("-", "−");
}

function pValue(p) {
  if (p === null) return "–";
  return p ? p.toFixed(4) : "< 0.0001";
}

function evidence({ read, difference, low, high }, isRelative = false, writeN = commas) {
  const interval = low === null ? "–" : `${amount(low, isRelative)} to ${amount(high, isRelative)}`;
  const n = read("n");
  return [amount(difference, isRelative), interval, n ? writeN(n) : "–", pValue(n > 1 ? read("p") : null)];
}

function overallVerdict({ read, outcome }) {
  if (read("disagrees")) return "ranks and scores disagree";
  const why = read("n") ? "" : ", missing result";
  return verdictMark(outcome, [`worse${why}`, read("hasTooFew") ? "too few differ to tell" : "no clear difference", `better${why}`]);
}

function eachDataset(a, b) {
  const rows = study.measures.flatMap((measure) =>
    measure.datasets.map((dataset, row) => {
      const figures = figuresOf(measure.onEach, a, b, row, measure.datasets.length);
      let why = figures?.read("disagrees") ? ", ranks and scores disagree" : "";
      if ([a, b].some((learner) => measure.scores[row][learner] === null)) why = ", missing result";
      const words = ["loss", "tie", "win"].map((word) => word + why);
      const verdict = study.byDataset ? [verdictMark(outcome(measure.cells[row], a, b), words)] : [];
      return [dataset, measure.name, ...verdict, ...(figures ? evidence(figures) : ["no room", "", "", ""]), score(measure, row, a), score(measure, row, b)];
    }));
  const words = ["Dataset", "Measure", ...(study.byDataset ? ["Verdict"] : [])];
  return [
    cards("Each dataset", [...words, "Difference", "95% interval", "n", "p", learners[a], learners[b]], rows, words.length),
    element("p.note", `${study.pairKeys[1]} ${study.scoreKey}`),
  ];
}

function comparison(a, b) {
  if (!figuresOf(study.measures[0].overall, a, b)) return [element("p", "Each learner is compared only with the baseline.")];
  const rows = study.measures.map((measure) => {
    const figures = figuresOf(measure.overall, a, b);
    const holm = study.hasHolm ? [pValue(figures.read("holm"))] : [];
    const writeN = (n) => (figures.read("followsCases") ? "cases of " : "") + counted(n, measure.unit);
    return [measure.title, overallVerdict(figures), ...evidence(figures, measure.isRelative, writeN), ...holm];
  });
  const headings = ["Measure", "Overall", "Difference", "95% interval", "Based on", "p", ...(study.hasHolm ? ["Holm's p"] : [])];
  return [
    cards("Overall verdicts", headings, rows, 2),
    element("p.note", study.pairKeys[0]),
    folding(["On each dataset"], () => eachDataset(a, b)),
  ];
}

function showPair() {
  const [a, b] = SIDES.map((id) => Number(byId(id).value));
  if (a === b) return byId("pair-result").replaceChildren(element("p", "Choose two different learners."));
  const tally = record(a, b);
  const counts = tally[1] + tally[0] + tally[-1] ? spell(tally) : "they were not compared";
  const where = study.byDataset && study.datasets.length > 1 ? " on single datasets" : "";
  const summary = element("p", element("b", learners[a]), " against ", element("b", learners[b]), `${where}: ${counts}.`);
  byId("pair-result").replaceChildren(summary, ...comparison(a, b));
}

// The menu keeps the learners that match, and the one that was chosen if it is among them.
function searchMenu(id, chosen = Number(byId(id).value)) {
  const text = byId(`${id}-search`).value.trim();
  const matches = matching(learners, text);
  const offered = matches.length ? matches : [chosen];
  byId(id).replaceChildren(...offered.map((learner) => new Option(learners[learner], learner, false, learner === chosen)));
  return whyNotFound("learner", text, learners, study.absentLearners);
}

// ---- The leaderboard

// Paper gets the plain text, as a browser leaves buttons out of the headings that it repeats.
function makeButton(cell, act) {
  const copy = cell.cloneNode(true);
  const button = element("button", ...cell.childNodes);
  button.addEventListener("click", act);
  cell.replaceChildren(button, element("span.on-paper", ...copy.childNodes));
}

function sortBy(heading, rows) {
  const reversed = { ascending: "descending", descending: "ascending" }[heading.ariaSort];
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = reversed ?? heading.dataset.best;
  const sign = heading.ariaSort === "ascending" ? 1 : -1;
  const compare = heading.matches(".learner") ? collator.compare : (a, b) => a - b;
  const keyed = rows.map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: cell.dataset.value?.replace("inf", "Infinity") ?? cell.firstChild?.textContent };
  });
  // Unranked learners have empty cells, and stay last in either direction.
  keyed.sort((a, b) => !a.key - !b.key || sign * compare(a.key, b.key));
  byId("board").tBodies[0].append(...keyed.map(({ row }) => row));
  byId("board").parentElement.scrollTop = 0;
}

function filter() {
  const [text, rows] = [byId("filter").value.trim(), [...byId("board").tBodies[0].rows]];
  for (const row of rows) row.hidden = !has(row.querySelector(".learner").firstChild.textContent, text);
  const shown = commas(rows.filter((row) => !row.hidden).length);
  byId("shown").textContent = text && `Filtered by “${text}”: ${shown} of ${counted(rows.length, "learner")}.`;
}

// ---- Scores

function bestOn(dataset) {
  const measures = study.measures.filter((measure) => measure.best[measure.datasets.indexOf(dataset)]);
  const winners = measures.map((measure) => `${measure.best[measure.datasets.indexOf(dataset)]} by ${measure.name}`);
  return element("p.best", element("b", `Best on ${dataset}: `), `${winners.join("; ")}.`);
}

// The best first, by the first measure that the dataset has.
function scoresOn(dataset, among) {
  const rows = study.measures.map((measure) => measure.datasets.indexOf(dataset));
  const first = rows.findIndex((row) => row >= 0);
  const ranks = study.measures[first].ranks[rows[first]];
  return among.toSorted((a, b) => ranks[a] - ranks[b]).map((learner) => [
    learners[learner],
    dataset,
    ...study.measures.map((measure, i) => (rows[i] < 0 ? element("span.absent", "left out") : score(measure, rows[i], learner))),
  ]);
}

function findScores() {
  const [learner, dataset] = ["score-learner", "score-dataset"].map((id) => byId(id).value.trim());
  byId("all-scores").hidden = Boolean(learner || dataset);
  if (!learner && !dataset) return byId("found-scores").replaceChildren();
  const among = matching(learners, learner);
  const datasets = study.datasets.filter((name) => has(name, dataset));
  const rows = datasets.slice(0, Math.ceil(MOST_FOUND / among.length)).flatMap((name) => scoresOn(name, among));
  const terms = [learner && `learner “${learner}”`, dataset && `dataset “${dataset}”`].filter(Boolean).join(" and ");
  const nMatches = among.length * datasets.length;
  const first = rows.length < nMatches ? `the first ${commas(rows.length)} of ` : "";
  const result = [
    element("p.note", `Filtered by ${terms}: ${first}${counted(nMatches, "row")}. ${study.scoreKey}`),
    table("Scores found", ["Learner", "Dataset", ...study.measures.map((measure) => measure.name)], rows, 2),
  ];
  byId("found-scores").replaceChildren(
    ...whyNotFound("learner", learner, learners, study.absentLearners),
    ...whyNotFound("dataset", dataset, study.datasets, study.absentDatasets),
    ...(dataset && datasets.length <= MOST_REASONS ? datasets.map(bestOn) : []),
    ...(rows.length ? result : []));
}

// ---- One learner

const dialog = document.querySelector("dialog");
const dialogBody = dialog.querySelector("div");

function showLearner(learner) {
  const opponents = [...learners.keys()]
    .map((other) => ({ other, tally: record(learner, other) }))
    .filter(({ tally }) => tally[1] + tally[0] + tally[-1])
    .sort((a, b) => b.tally[-1] - a.tally[-1]);
  const entry = ({ other, tally }) =>
    folding(["Against ", element("b", learners[other]), `: ${spell(tally)}`], () => comparison(learner, other));
  const rest = opponents.slice(MOST_OPPONENTS);
  const nBeating = opponents.filter(({ tally }) => tally[-1]).length;
  const beaten = nBeating
    ? `It loses at least once to ${commas(nBeating)} of ${counted(opponents.length, "opponent")}.`
      + " Those that beat it most often come first."
    : "It loses to none of these.";
  dialog.querySelector("h2").textContent = learners[learner];
  dialogBody.replaceChildren(
    ...study.summaries[learner].map((text) => element("p", text)),
    element("h3", "Its record against each opponent"),
    element("p.note", beaten),
    ...opponents.slice(0, MOST_OPPONENTS).map(entry),
    ...(rest.length ? [folding([`${counted(rest.length, "more opponent")}`], () => rest.map(entry))] : []));
  if (!dialog.open) dialog.showModal();
  dialogBody.scrollTop = 0;
}

// An open learner is a step in the history, so that Back closes it.
function followHistory() {
  use(boards.find((board) => board.article.contains(document.getElementById(location.hash.slice(1)))) ?? boards[0]);
  const learner = history.state?.learner;
  if (learner in learners) showLearner(learner);
  else dialog.close();
}

// ---- Figures

const tip = document.getElementById("tip");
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

function addTips(figure, { texts, boxes }) {
  const [region, picture, source] = [".scroll", ".picture", "source"].map((part) => figure.querySelector(part));
  const [wide, narrow = wide] = boxes.map((atWidth) => atWidth.map(([left, top, width, height], index) =>
    ({ left, top, width, height, text: texts[index], x: left + width / 2, y: top + height / 2 })));
  const nearest = (among, distance) =>
    among.reduce((best, next) => (best && distance(best) <= distance(next) ? best : next), null);
  const isNarrow = matchMedia(source?.media ?? "all");
  let tips, current;

  function followWidth() {
    tips = isNarrow.matches ? narrow : wide;
    current = tips[0];
    hideTip();
  }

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

  followWidth();
  isNarrow.addEventListener("change", followWidth);
  picture.addEventListener("pointermove", point);
  picture.addEventListener("click", point);
  picture.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hideTip());
  region.addEventListener("focus", () => current && region.matches(":focus-visible") && show(current));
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

// Two copies of the image, cut down to its names, stay in view while the rest scrolls.
function holdNames(figure) {
  const image = figure.querySelector("picture");
  for (const className of ["row-names", "column-names"]) {
    image.parentElement.append(Object.assign(image.cloneNode(true), { className, ariaHidden: "true" }));
  }
}

function wrapped(text, font, room) {
  const ruler = Object.assign(new OffscreenCanvas(1, 1).getContext("2d"), { font });
  const lines = [];
  for (const word of text.split(" ")) {
    const fits = lines.length && ruler.measureText(`${lines.at(-1)} ${word}`).width <= room;
    lines.push(fits ? `${lines.pop()} ${word}` : word);
  }
  return lines;
}

// The figure as an SVG file, under its title, its key and the board's selection. Sizes are in points.
function withTitleAndKey(figure) {
  const bytes = bytesOf(figure.querySelector("img").src.split(",")[1]);
  const svg = new DOMParser().parseFromString(new TextDecoder().decode(bytes), "image/svg+xml").documentElement;
  const { width, height } = svg.viewBox.baseVal;
  const add = (tag, attributes) => {
    const made = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  };
  const lines = [[figure, "h3", "bold 10px"], [figure, "p", "8px"], [article, ".scope", "8px"]].flatMap(([within, part, size]) => {
    const font = `${size} Arial, sans-serif`;
    return wrapped(within.querySelector(part).textContent, font, 0.9 * width).map((text) => ({ text, font }));
  });
  const above = 12 * (lines.length + 1);
  add("rect", { y: -above, width, height: above, fill: "white" });
  lines.forEach(({ text, font }, i) => add("text", { x: 6, y: 12 * i + 16 - above, style: `font: ${font}` }).append(text));
  svg.setAttribute("viewBox", `0 ${-above} ${width} ${height + above}`);
  svg.setAttribute("height", `${height + above}pt`);
  return new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
}

function offerToSave(figure) {
  const link = figure.querySelector(".save");
  const parts = ["h1", "[aria-current=page]"].map((part) => article.querySelector(part)?.textContent);
  const words = [...parts, figure.querySelector("h3").textContent].join(" ").toLowerCase().match(/[\p{L}\p{N}]+/gu);
  link.download = `${words.join("-")}.svg`;
  link.addEventListener("click", () => (link.href = URL.createObjectURL(withTitleAndKey(figure))), { once: true });
}

// ---- Wiring

function wireBoard() {
  const rows = [...byId("board").tBodies[0].rows];
  for (const heading of byId("board").querySelectorAll("thead th")) makeButton(heading, () => sortBy(heading, rows));
  for (const row of rows.filter(({ dataset }) => dataset.learner)) {
    makeButton(row.querySelector(".learner"), () => {
      history.pushState({ learner: Number(row.dataset.learner) }, "");
      followHistory();
    });
  }
  byId("filter").addEventListener("input", filter);
  for (const id of ["score-learner", "score-dataset"]) byId(id).addEventListener("input", findScores);
  SIDES.forEach((id, side) => {
    searchMenu(id, study.firstPair[side]);
    byId(id).addEventListener("change", showPair);
    byId(`${id}-search`).addEventListener("input", () => {
      const reasons = searchMenu(id);
      showPair();
      byId("pair-result").prepend(...reasons);
    });
  });
  article.querySelectorAll("figure").forEach((figure, index) => {
    addTips(figure, study.tips[index]);
    holdNames(figure);
    offerToSave(figure);
  });
  showPair();
  filter();
  findScores();
}

const boards = await Promise.all([...document.querySelectorAll("article")].map(unpack));
for (const board of boards) {
  use(board);
  wireBoard();
}
for (const event of ["popstate", "hashchange"]) addEventListener(event, followHistory);
addEventListener("scroll", placeTip, true);
dialog.addEventListener("close", () => !dialog.open && history.state && history.back());
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
followHistory();
document.documentElement.classList.add("has-scripts");
