// One case: its metrics, the two rankings side by side, field changes and calls.

const ROW_HEIGHT = 42; // the height of a .result, with its margin
const FIRST_ROWS = 200; // rows of a table, until the rest is asked for

function casePage(item) {
  const section = (title, ...content) => [h("h3", title), content];
  return [
    h(
      "div.line",
      h(`span.badge.${item.verdict}`, item.verdict),
      h("h2", item.id),
      item.status && h(`span.badge.${item.status}`, item.status),
      h("span.dim.small", [item.suite, item.tags?.join(", "), item.failed ? "fails the gate" : "passes the gate", item.cause].filter(Boolean).join(" · ")),
    ),
    h("p.question.text", item.input),
    h("div.figures", item.metrics?.map((row) => metricFigure(item.suite, row))),
    h("p.small.dim.text", item.reasons?.join("  ·  ")),
    item.hints?.map((text) => h("p.alert.warn.small.text", text)),
    item.error && section("Error", h("pre.block", item.error)),
    item.findings && section("Notes on calls", item.findings.map(finding)),
    (item.checks || item.remarks) && section("Grading", item.checks?.map(check), h("p.dim.small.text", item.remarks?.join(" · "))),
    item.before ? rankings(item) : item.now && section("Ranking", item.now.map((row, index) => result(row, index))),
    item.fields && section(`Field changes (${item.fields.length})`, table(item.fields, fieldRow)),
    item.view && section("Changes in the view", item.view.before && rankings(item.view), table(item.view.fields, (row) => fieldRow(row, "view"))),
    item.tools && section("Changes in the tools", item.tools.map(toolLine)),
    item.output && section("Output", h("div.block.text", item.output)),
    item.expected && section("Expected", h("div.block.text", item.expected)),
    item.calls && section(`Calls${item.recorded ? `, recorded ${item.recorded.slice(0, 10)}` : ""}`, timeline(item)),
  ];
}

function metricFigure(suite, [name, before, now]) {
  const change = before == null ? 0 : now - before;
  return h(
    `span.${toneOf(suite, name, change)}`,
    h("span.dim", `${name} `),
    change !== 0 && `${figure(before)} → `,
    h(change ? "b.toned" : "b", figure(now)),
  );
}

function toolLine([mark, text]) {
  const tags = { " ": "span.dim", "-": "del", "+": "ins" };
  return h("div.mono.text", h(tags[mark], `${mark} ${text}`));
}

function check([text, passed, why]) {
  const [tone, mark] = passed === null ? ["warn", "? "] : passed ? ["good", "✓ "] : ["bad", "✗ "];
  return h(`p.text.${tone}`, h("b.toned", mark), h("code", text), why && h("span.dim", `  ${why}`));
}

function finding([note, message, fields]) {
  return [h("p.text.finding", h("span.badge.warn", note), " ", message), table(fields, fieldRow)];
}

const table = (rows, draw) => listing(h("table"), rows, draw);

function listing(node, rows, draw) {
  fill(node, rows.slice(0, FIRST_ROWS).map((row) => draw(row)));
  const more = rows.length > FIRST_ROWS && h("button", `Show all ${figure(rows.length)}`);
  if (more) {
    more.onclick = () => {
      fill(node, rows.slice(FIRST_ROWS).map((row) => draw(row)));
      more.remove();
    };
  }
  return [node, more];
}

function fieldRow([key, path, spans], subject = "output") {
  const tags = { "=": "span", "-": "del", "+": "ins" };
  return h(
    "tr",
    h("td.key.mono", key !== null && h("span.dim", `${key} `), h("b", path || (key === null && subject))),
    h("td.text", spans.map(([mark, text]) => h(tags[mark], text))),
  );
}

function result([key, title, grade], index, tone = "plain", note = null) {
  const node = h(
    `div.result.${tone}`,
    h("span.rank", index + 1),
    h("div.what", h("div.one-line", title || key), title && h("div.one-line.mono.dim", key)),
    note,
    grade !== null && h(`span.badge.${grade > 0 ? "new" : "flat"}`, `grade ${grade}`),
  );
  node.title = `${title}\n${key}`.trim();
  return node;
}

function toneOfMove(from, to) {
  if (from === to) return "flat";
  return from > to ? "good" : "bad";
}

function rankings({ before, now = [], cameFrom = [], unlabelled = [], fields = [] }) {
  const kept = new Set(cameFrom);
  const edited = Map.groupBy(fields, ([key]) => key);
  const left = before.map((row, index) =>
    kept.has(index + 1) ? result(row, index) : result(row, index, "bad", h("span.toned", "left")),
  );
  const lines = [];
  const right = now.map((row, index) => {
    const [key, , grade] = row;
    if (cameFrom[index] === null) {
      return result(row, index, "good", h("span.toned", unlabelled.includes(key) ? "entered, no label" : "entered"));
    }
    const from = cameFrom[index] - 1;
    const tone = toneOfMove(from, index);
    const move = from !== index && h(`span.toned.${tone}`, `${from > index ? "↑" : "↓"}${Math.abs(from - index)}`);
    const paths = edited.get(key)?.map(([, path]) => path);
    const node = result(row, index, "plain", [paths && h("span.toned.warn.one-line.edits", `~ ${paths.join(", ")}`), move]);
    const [y1, y2] = [from, index].map((rank) => rank * ROW_HEIGHT + ROW_HEIGHT / 2 - 2);
    const line = svg("path", { class: `${tone} ${grade > 0 ? "labelled" : ""}`, d: `M0,${y1}C48,${y1} 48,${y2} 96,${y2}` });
    lines.push(line);
    const light = (on) => () => [node, left[from], line].forEach((part) => part.classList.toggle("lit", on));
    for (const end of [node, left[from]]) Object.assign(end, { onmouseenter: light(true), onmouseleave: light(false) });
    return node;
  });
  const height = ROW_HEIGHT * Math.max(before.length, now.length);
  return h(
    "div.rankings",
    [h("h3", "Baseline"), h("span"), h("h3", "Now")],
    h("div", left),
    svg("svg", { height, viewBox: `0 0 96 ${height}`, preserveAspectRatio: "none", "aria-hidden": true }, lines),
    h("div", right),
  );
}
