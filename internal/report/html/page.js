"use strict";
// The list of all entries, the filter and the plots. Text from the report is only ever set as text.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = id => document.getElementById(id);

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

const causes = [...document.querySelectorAll(".cause")].map(box => {
  const section = box.parentElement.id;
  const text = box.querySelector("code").textContent;
  const label = section === "known" || section === "mended" ? `${section}: ${text}` : text;
  return { box, label };
});

const hasFailed = result => !["PASS", "XFAIL", "UNSUPPORTED"].includes(result);

// data.go describes the array that each row is.
const rows = data.rows.map(([directory, file, result, remark, causeIndices, measures]) => {
  const row = { name: data.strings[directory] + file, result: data.strings[result], measures };
  row.causes = (causeIndices ?? []).map(index => causes[index]);
  row.why = [...row.causes.map(cause => cause.label), data.strings[remark]].filter(Boolean).join("\n");
  row.searched = `${row.result} ${row.name} ${row.why}`.toLowerCase();
  return row;
});

function withUnit(value, step, units) {
  let unit = 0;
  for (; value >= step && unit < units.length - 1; unit++) value /= step;
  return `${Number(value.toPrecision(value < 1000 ? 3 : 4))} ${units[unit]}`;
}

// A quantity knows how to print itself, and what one of its units is of the next.
const bytes = { step: 1024, text: n => withUnit(n, 1024, ["B", "KiB", "MiB", "GiB"]) };
const kibibytes = { step: 1024, text: n => bytes.text(n * 1024) };
const microseconds = { step: 1000, text: n => withUnit(n, 1000, ["µs", "ms", "s"]) };

// The list

const measured = !data.audit ? [["time", microseconds]] : [
  ["size", bytes], ["CPU", microseconds], ["memory", kibibytes],
  ...(data.rewriters.length > 1 ? [["CPU there", microseconds], ["memory there", kibibytes]] : []),
];
const toneOf = row => hasFailed(row.result) ? "bad" : row.result === "PASS" ? "good" : "doubt";
const rank = row => ["bad", "doubt", "good"].indexOf(toneOf(row));
const columns = [
  { title: "result", key: rank, cell: row => element("td", row.result, toneOf(row)) },
  { title: "name", key: row => row.name, cell: row => element("td", row.name, "words") },
  { title: "why", key: row => row.why, cell: row => element("td", row.why, "words") },
  ...measured.map(([title, quantity], i) => ({
    title, className: "number",
    key: row => -(row.measures[i] ?? 0),
    cell: row => element("td", row.measures[i] ? quantity.text(row.measures[i]) : "", "number"),
  })),
];

const pageSize = 200;
let matching = rows;

function showMore() {
  const body = document.querySelector("#all tbody");
  for (const row of matching.slice(body.rows.length, body.rows.length + pageSize)) {
    body.insertRow().append(...columns.map(column => column.cell(row)));
  }
  byId("more").hidden = body.rows.length === matching.length;
}

function sortBy(column) {
  rows.sort((a, b) => {
    const [first, second] = [column.key(a), column.key(b)];
    return first < second ? -1 : first > second ? 1 : 0;
  });
  for (const other of columns) other.heading.removeAttribute("aria-sort");
  column.heading.setAttribute("aria-sort", "other");
  applyFilter();
}

// The filter

function applyFilter() {
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = text => words.every(word => text.includes(word));
  matching = rows.filter(row => matches(row.searched));
  byId("shown").textContent = words.length ? `${matching.length} of ${rows.length}` : `${rows.length}`;
  document.querySelector("#all tbody").replaceChildren();
  showMore();
  filterCauses(matches);
  // These are of the whole run, and would stand between the causes and the list.
  for (const id of ["summary", "coverage"]) byId(id)?.toggleAttribute("hidden", words.length > 0);
  for (const link of document.querySelectorAll("nav a")) link.hidden = byId(link.hash.slice(1)).hidden;
  const first = words.length > 0 && document.querySelector(".cause:not([hidden]) .example:not([hidden])");
  if (first) first.open = first.parentElement.open = true;
  drawPlots();
}

// A cause stays if it matches together with the name and result of something that has it.
function filterCauses(matches) {
  const staying = new Map();
  for (const row of matching) {
    for (const cause of row.causes) {
      if (!matches(`${row.result} ${row.name} ${cause.label}`.toLowerCase())) continue;
      if (!staying.has(cause)) staying.set(cause, new Set());
      staying.get(cause).add(row.name);
    }
  }
  for (const cause of causes) {
    const names = staying.get(cause);
    cause.box.hidden = !names;
    for (const example of names ? cause.box.querySelectorAll(".example") : []) {
      const place = example.firstElementChild.textContent;
      const isNamed = names.has(place) || names.has(place.replace(/:\d+$/, ""));
      example.hidden = !isNamed && !matches(place.toLowerCase());
    }
  }
  for (const section of document.querySelectorAll(".causes")) {
    section.hidden = !section.querySelector(".cause:not([hidden])");
  }
}

// The plots

// logAxis maps positive values onto the pixels from start to end, with round ticks.
function logAxis(values, quantity, start, end) {
  const low = values.reduce((a, b) => Math.min(a, b)) / 1.2;
  const high = values.reduce((a, b) => Math.max(a, b)) * 1.2;
  const multiples = quantity.step === 1000 ? [1, 2, 5, 10, 20, 50, 100, 200, 500] : [1, 2, 4, 8, 16, 32, 64, 128, 256, 512];
  let ticks = [];
  for (let unit = 1; unit <= high; unit *= quantity.step) ticks.push(...multiples.map(n => n * unit));
  ticks = ticks.filter(tick => low <= tick && tick <= high);
  if (ticks.length < 2) ticks = [...new Set([low * 1.2, high / 1.2])];
  const stride = Math.ceil(ticks.length / 6);
  return {
    ticks: ticks.filter((_, i) => i % stride === 0),
    at: value => start + (end - start) * Math.log(value / low) / Math.log(high / low),
  };
}

// drawPlot draws one measure of each rewriter. A row has the size, and then two measures for each.
function drawPlot(canvas, measure, quantity) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const colour = name => getComputedStyle(canvas).getPropertyValue(name);
  pen.font = "12px system-ui, sans-serif";
  pen.fillStyle = colour("--quiet");

  const points = matching
    .flatMap(row => data.rewriters.map((_, side) => ({ row, side, size: row.measures[0], value: row.measures[measure + 2 * side] })))
    .filter(point => point.size > 0 && point.value > 0);
  canvas.dataset.points = points.length;
  canvas.onpointermove = null;
  if (points.length === 0) {
    pen.fillText("nothing was measured", 0, 24);
    return;
  }
  const [left, right, top, bottom] = [70, width - 28, 8, height - 24];
  const x = logAxis(points.map(point => point.size), bytes, left, right);
  const y = logAxis(points.map(point => point.value), quantity, bottom, top);
  for (const point of points) [point.x, point.y] = [x.at(point.size), y.at(point.value)];

  pen.strokeStyle = colour("--line");
  pen.strokeRect(left, top, right - left, bottom - top);
  pen.textAlign = "center";
  for (const tick of x.ticks) {
    stroke(pen, x.at(tick), top, x.at(tick), bottom);
    pen.fillText(bytes.text(tick), x.at(tick), bottom + 17);
  }
  pen.textAlign = "right";
  for (const tick of y.ticks) {
    stroke(pen, left, y.at(tick), right, y.at(tick));
    pen.fillText(quantity.text(tick), left - 6, y.at(tick) + 4);
  }

  // The two rewriters differ in shape too, for those who cannot tell the colours apart.
  const crowded = points.length > 2000;
  const radius = crowded ? 1.5 : 3;
  Object.assign(pen, { fillStyle: colour("--here"), strokeStyle: colour("--there"), lineWidth: radius / 2, globalAlpha: crowded ? 0.4 : 0.85 });
  for (const { x, y, side } of points) {
    if (side === 0) {
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
    } else {
      stroke(pen, x - radius, y - radius, x + radius, y + radius);
      stroke(pen, x - radius, y + radius, x + radius, y - radius);
    }
  }

  canvas.onpointermove = ({ offsetX, offsetY }) => {
    const distance = point => Math.hypot(point.x - offsetX, point.y - offsetY);
    const { row, side, size, value } = points.reduce((a, b) => distance(a) <= distance(b) ? a : b);
    byId("pointed").textContent = `${row.name}, ${bytes.text(size)}: ${quantity.text(value)} with ${data.rewriters[side]}`;
  };
}

function stroke(pen, fromX, fromY, toX, toY) {
  pen.beginPath();
  pen.moveTo(fromX, fromY);
  pen.lineTo(toX, toY);
  pen.stroke();
}

function drawPlots() {
  if (!byId("plots")) return;
  drawPlot(byId("time"), 1, microseconds);
  drawPlot(byId("memory"), 2, kibibytes);
}

// The start

const headings = document.querySelector("#all thead").insertRow();
for (const column of columns) {
  column.heading = headings.appendChild(element("th", "", column.className));
  column.heading.appendChild(element("button", column.title)).onclick = () => sortBy(column);
}
byId("legend")?.append(...data.rewriters.map(name => element("span", name)));
byId("more").onclick = showMore;
byId("filter").oninput = applyFilter;
// An address that ends in ?filter=WORDS opens the page filtered.
byId("filter").value = new URLSearchParams(location.search).get("filter") ?? "";
addEventListener("resize", drawPlots);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawPlots);
sortBy(columns[0]);
