"use strict";
// Names come from the profiled program, so they enter the page only as text nodes.
const report = JSON.parse(document.getElementById("report").textContent);
const byId = (id) => document.getElementById(id);
const FIRST_ROWS = 10;

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) =>
  build(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  build(document.createElementNS(byId("chart").namespaceURI, tag), attributes, children);
const quiet = (text) => html("span", { class: "quiet" }, text);
const sum = (rows, key) => rows.reduce((total, row) => total + row[key], 0);

function scaled(value, step, units) {
  let index = 0;
  for (; value >= step && index + 1 < units.length; index++) value /= step;
  return `${value >= 100 ? Math.round(value) : Number(value.toPrecision(3))} ${units[index]}`;
}
const size = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const time = (seconds) => (seconds ? scaled(seconds * 1e9, 1000, ["ns", "µs", "ms", "s"]) : "0");
const rate = (value) => scaled(value, 1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]);
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function siteCell({ site }) {
  if (!site) return quiet("allocated before the profile");
  const line = site.line ? `:${site.line}` : "";
  const name = site.file.split("/").slice(-2).join("/");
  return html("span", { title: site.file + line }, html("code", {}, name + line),
    quiet(site.function && ` in ${site.function}`));
}

function bar(part, whole, colour) {
  const percent = whole ? (100 * part) / whole : 0;
  return html("div", { class: `bar ${colour}`, title: `${percent.toFixed(1)}%` },
    html("div", { style: `width: ${percent}%` }));
}

const routeText = (row) => `${row.asynchronous ? "async " : ""}${row.action}` +
  (row.from ? ` ${row.from} → ${row.to}` : ` ${row.to}`);

function rateCell(row) {
  if (row.rate === null) {
    return quiet(row.ended === null || row.unfinished === row.count && row.count ?
      "end not seen" : "not timed");
  }
  return row.timed < row.count ? html("span", {}, rate(row.rate), quiet(` (${row.timed} timed)`)) :
    rate(row.rate);
}

// A column is a heading, what gives a row's cell, and a class.
function showTable(id, rows, columns, empty, limit = FIRST_ROWS) {
  if (rows.length === 0) return byId(id).replaceChildren(quiet(empty));
  const line = (tag, content) => html("tr", {},
    ...columns.map((column) => html(tag, { class: column[2] ?? "" }, content(column))));
  byId(id).replaceChildren(html("table", {}, html("thead", {}, line("th", ([name]) => name)),
    html("tbody", {}, ...rows.slice(0, limit).map((row) => line("td", ([, cell]) => cell(row))))));
  if (rows.length <= limit) return;
  const button = html("button", {}, `Show all ${number(rows.length)}`);
  button.onclick = () => showTable(id, rows, columns, empty, Infinity);
  byId(id).append(button);
}

const sizeColumn = ["Size", (row) => size(row.bytes), "number"];
const countColumn = ["Count", (row) => (row.count === null ? "" : number(row.count)), "number"];
const rateColumn = ["Rate", rateCell, "number"];
const siteColumn = ["Call site", siteCell];

function showShares(id, rows, empty) {
  const whole = sum(rows, "bytes");
  showTable(id, rows, [sizeColumn, ["Share", (row) => bar(row.bytes, whole, "in-use")],
    countColumn, ["Memory", (row) => row.memory ?? ""], siteColumn], empty);
}

function ticks(begin, end, step) {
  const first = Math.ceil(begin / step);
  return Array.from({ length: Math.floor(end / step) - first + 1 }, (_, n) => (first + n) * step);
}

function drawChart(memory, transfers) {
  const chart = byId("chart");
  const box = { left: 70, right: chart.clientWidth - 24, top: 26, bottom: 256 };
  const highest = Math.max(memory.peak, memory.most_reserved, 4);
  // Imports can take most of a run, so the chart begins just before anything happens.
  const first = Math.min(report.memory.samples[0]?.[0] ?? report.seconds,
    ...report.largest_transfers.map((row) => row.started));
  const begin = first < report.seconds ? Math.max(0, first - (report.seconds - first) / 50) : 0;
  const span = report.seconds - begin;
  const x = (at) => box.left + ((at - begin) / span) * (box.right - box.left);
  const y = (bytes) => box.bottom - (bytes / highest) * (box.bottom - box.top);
  const parts = [];

  for (const bytes of ticks(0, highest, 2 ** Math.ceil(Math.log2(highest / 6)))) {
    parts.push(svg("line", { x1: box.left, x2: box.right, y1: y(bytes), y2: y(bytes) }),
      svg("text", { x: box.left - 8, y: y(bytes) + 4, "text-anchor": "end" }, size(bytes)));
  }
  const least = span / Math.max(2, (box.right - box.left) / 90);
  const decade = 10 ** Math.floor(Math.log10(least));
  const [unit, perSecond] = report.seconds < 1 ? ["ms", 1000] : ["s", 1];
  const step = decade * [1, 2, 5, 10].find((n) => n * decade >= least);
  for (const at of ticks(begin, report.seconds, step)) {
    parts.push(svg("text", { x: x(at), y: box.bottom + 46, "text-anchor": "middle" },
      `${Number((at * perSecond).toFixed(6))} ${unit}`));
  }

  // A sample is a time, the highest levels of its stretch, and the levels at its end.
  for (const [name, column] of [["reserved", 2], ["in-use", 1]]) {
    const steps = memory.samples.map(
      (sample) => `H${x(sample[0]).toFixed(1)}V${y(sample[column]).toFixed(1)}` +
        `V${y(sample[column + 2]).toFixed(1)}`);
    const line = `M${box.left} ${box.bottom}${steps.join("")}H${box.right}`;
    parts.push(svg("path", { class: `${name} area`, d: `${line}V${box.bottom}Z` }),
      svg("path", { class: name, d: line }));
  }
  for (const row of transfers) {
    const width = Math.max(1, x(row.ended ?? report.seconds) - x(row.started) - 0.5);
    parts.push(svg("rect", { class: "transfer", x: x(row.started), y: box.bottom + 12, width,
      height: 14 }, svg("title", {}, `${size(row.bytes)}: ${routeText(row)}`)));
  }
  if (memory.peak > 0) {
    const [across, down] = [x(memory.peak_time), y(memory.peak)];
    const middle = Math.min(Math.max(across, box.left + 50), box.right - 50);
    parts.push(svg("circle", { class: "in-use", cx: across, cy: down, r: 4 }),
      svg("text", { class: "peak", x: middle, y: down - 10, "text-anchor": "middle" },
        `peak ${size(memory.peak)}`));
  }

  const cursor = svg("line", { class: "cursor", y1: box.top, y2: box.bottom, visibility: "hidden" });
  chart.replaceChildren(...parts, cursor);
  chart.onpointermove = (event) => {
    const left = event.clientX - chart.getBoundingClientRect().left;
    const across = Math.min(Math.max(left, box.left), box.right);
    const at = begin + ((across - box.left) / (box.right - box.left)) * span;
    const sample = memory.samples.findLast(([start]) => start <= at) ?? [0, 0, 0, 0, 0];
    build(cursor, { x1: across, x2: across, visibility: "visible" }, []);
    byId("readout").textContent =
      `${time(at)}: ${size(sample[3])} in use, ${size(sample[4])} reserved`;
  };
  chart.onpointerleave = () => {
    cursor.setAttribute("visibility", "hidden");
    byId("readout").textContent = "";
  };
}

function show() {
  const place = report.places[byId("place").selectedIndex - 1];
  const { memory } = place ?? report;
  const touches = (row) => !place || row.from === place.name || row.to === place.name;
  const [routes, largest] = [report.transfers, report.largest_transfers].map((rows) =>
    rows.filter(touches));
  const moved = sum(routes, "bytes");

  byId("figures").replaceChildren(...[
    ["Peak in use", memory.peak, `after ${time(memory.peak_time)}`],
    ["Most reserved", memory.most_reserved, `${size(memory.reserved)} at the end`],
    ["Never freed", sum(memory.never_freed, "bytes"),
      counted(sum(memory.never_freed, "count"), "allocation")],
    ["Transferred", moved, counted(sum(routes, "count"), "transfer")],
  ].map(([name, bytes, detail]) =>
    html("div", { class: "figure" }, quiet(name), html("b", {}, size(bytes)), quiet(detail))));

  drawChart(memory, largest);
  window.onresize = () => drawChart(memory, largest);
  showShares("at-peak", memory.at_peak, "Nothing was allocated.");
  showShares("never-freed", memory.never_freed, "All that was allocated was freed.");
  showTable("transfers", routes, [sizeColumn, ["Share", (row) => bar(row.bytes, moved, "transfer")],
    countColumn, rateColumn, ["Transfer", routeText, "route"], siteColumn],
    "Nothing was copied or filled.");
  showTable("largest", largest, [sizeColumn, ["Start", (row) => time(row.started), "number"],
    ["Time", (row) => (row.rate === null ? "" : time(row.ended - row.started)), "number"],
    rateColumn, ["Transfer", (row) => html("span", { title: row.queue }, routeText(row)), "route"],
    siteColumn], "None is listed.", 5);
}

byId("totals").textContent = `${time(report.seconds)} · ` +
  `${counted(report.allocations.count, "allocation")} (${size(report.allocations.bytes)}) · ` +
  counted(report.frees.count, "free");
byId("notes").append(...report.notes.map((note) => html("p", { class: "note" }, note)));
byId("place").append(...["All memory", ...report.places.map(({ name }) => name)].map((name) =>
  html("option", {}, name)));
byId("place").onchange = show;
show();
