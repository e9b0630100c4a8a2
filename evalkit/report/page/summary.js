// A suite's card: its means with their intervals, and a plot of wins and losses by case.

const MAX_BARS_WITH_TIES = 60; // past this, unchanged cases would crowd out the rest
const MAX_BARS_WITH_GAPS = 150;
const MAX_TAGS_UNFOLDED = 10;
const TAG_TONES = { better: "good", worse: "bad" };
const MIN_BAR_SLOTS = 12; // so that a few bars are not drawn very wide

function suiteCard(suite, open) {
  const [headings, ...rows] = suite.table;
  const moved = Object.keys(suite.shifts);
  return h(
    "section.card.suite",
    h(
      "div.line",
      h("h2", suite.name),
      h(`span.badge.${suite.ok ? "good" : "bad"}`, suite.tally),
      h("span.dim", suite.facts.join(" · ")),
    ),
    h(
      "div.overview",
      moved.length > 0
        ? figureTable(headings, rows.map((row) => meanRow(suite, row)))
        : h("div.figures", rows.map(([name, mean]) => h("span", h("span.dim", `mean ${name} `), h("b", mean)))),
      moved.length > 0 && plot(suite, moved, open),
    ),
    suite.tags && tagTables(suite.tags),
    suite.notes.map((text) => h("p.dim.small", withCode(text))),
    suite.warnings.map((text) => h("p.alert.warn.small", withCode(text))),
    suite.failures.map((text) => h("p.alert.bad", text)),
  );
}

function tagTables({ headings, rows }) {
  const tagRow = ([name, cells, change]) =>
    figureRow(TAG_TONES[change] ?? "flat", headings, [name, ...cells.slice(0, -1), change && h("span.badge", cells.at(-1))]);
  const tagTable = (some) => figureTable(headings, some.map(tagRow));
  const rest = rows.slice(MAX_TAGS_UNFOLDED);
  return [
    tagTable(rows.slice(0, MAX_TAGS_UNFOLDED)),
    rest.length > 0 && h("details", h("summary.dim.small", `More tags (${figure(rest.length)})`), tagTable(rest)),
  ];
}

function meanRow(suite, [name, before, now, change, interval, counts, p, finding]) {
  const shift = suite.shifts[name];
  const isNews = shift?.isSignificant && report.metricKinds[suite.name][name].better; // a size is neither good nor bad
  const plotted = interval && [interval, intervalPlot(suite, name)];
  const cells = [name, before, now, change, plotted, counts, p, h(isNews ? "span.badge" : "span.dim", finding)];
  return figureRow(isNews ? toneOf(suite.name, name, shift.change) : "flat", suite.table[0], cells);
}

function figureTable(headings, rows) {
  return h("div.means.stacks", h("table", h("tr.headings", headings.map((text) => h("th", text))), rows));
}

// Each cell knows its heading, which a narrow screen shows beside it.
function figureRow(tone, headings, cells) {
  const row = h(`tr.${tone}`, cells.map((cell) => h("td", cell)));
  headings.forEach((heading, index) => (row.children[index].dataset.heading = heading));
  return row;
}

// Quality metrics share one scale, so that their intervals can be compared by eye.
function intervalPlot(suite, metric) {
  const shift = suite.shifts[metric];
  const peers = isQuality(suite.name, metric) ? Object.keys(suite.shifts).filter((name) => isQuality(suite.name, name)) : [metric];
  const reach = Math.max(...peers.flatMap((name) => suite.shifts[name].interval ?? []).map(Math.abs)) || 1;
  const x = (value) => 55 + (50 * value) / reach;
  return svg(
    "svg",
    { class: "forest", viewBox: "0 0 110 16", "aria-hidden": true },
    svg("line", { class: "axis", x1: 55, x2: 55, y1: 0, y2: 16 }),
    svg("line", { x1: x(shift.interval[0]), x2: x(shift.interval[1]), y1: 8, y2: 8 }),
    svg("circle", { cx: x(shift.change), cy: 8, r: 3.5 }),
  );
}

function plot(suite, metrics, open) {
  const node = h("div.plot");
  const draw = (metric) => {
    const choices = metrics.map((name) => chip(name, "plain", name === metric, () => draw(name)));
    const hadFocus = node.contains(document.activeElement);
    replace(node, h("div.line", h("span.dim.small", "Change by case"), choices), bars(suite, metric, open));
    if (hadFocus) choices[metrics.indexOf(metric)].focus();
  };
  draw(metrics[0]);
  return node;
}

function bars(suite, metric, open) {
  const all = report.cases
    .filter((item) => item.suite === suite.name && !item.unusable)
    .map((item) => {
      const [, before, now] = item.metrics?.find(([name]) => name === metric) ?? [];
      return { item, change: before == null ? 0 : now - before };
    })
    .sort((a, b) => a.change - b.change);
  const points = all.length > MAX_BARS_WITH_TIES ? all.filter((point) => point.change) : all;
  const top = Math.max(0, points.at(-1).change);
  const span = top - Math.min(0, points[0].change);
  const zero = (100 * top) / span;
  const slots = Math.max(points.length, MIN_BAR_SLOTS);
  const first = (slots - points.length) / 2;
  const width = points.length > MAX_BARS_WITH_GAPS ? 1 : 0.8;
  const path = (sign) => {
    const bar = ({ change }, index) =>
      change * sign > 0 ? `M${first + index},${zero}v${(-100 * change) / span}h${width}V${zero}z` : "";
    return svg("path", { class: toneOf(suite.name, metric, sign), d: points.map(bar).join("") });
  };
  const side = (word, sign, end) => {
    const number = points.filter((point) => point.change * sign > 0).length;
    return `${figure(number)} ${word}${number ? ` (by up to ${figure(Math.abs(end.change))})` : ""}`;
  };
  const legend = `${side("down", -1, points[0])}, ${side("up", 1, points.at(-1))}`;
  const caption = h("p.dim.small.one-line", legend);
  const cursor = svg("rect", { y: 0, height: 100, width: 0 });
  const chart = svg(
    "svg",
    { viewBox: `0 0 ${slots} 100`, preserveAspectRatio: "none", role: "img", "aria-label": `${metric}: ${legend}` },
    path(-1),
    path(1),
    svg("line", { class: "axis", x1: 0, x2: slots, y1: zero, y2: zero }),
    cursor,
  );
  const indexAt = (event) => {
    const box = chart.getBoundingClientRect();
    const slot = Math.floor(((event.clientX - box.left) / box.width) * slots - first);
    return Math.max(0, Math.min(points.length - 1, slot));
  };
  chart.onmousemove = (event) => {
    const { item, change } = points[indexAt(event)];
    cursor.setAttribute("x", first + indexAt(event));
    cursor.setAttribute("width", width);
    replace(caption, h("b", `${item.id} ${signed(change)} `), item.input);
  };
  chart.onmouseleave = () => {
    cursor.setAttribute("width", 0);
    replace(caption, legend);
  };
  chart.onclick = (event) => open(points[indexAt(event)].item);
  return [chart, caption];
}
