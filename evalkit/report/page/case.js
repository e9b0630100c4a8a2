// One case: its metrics, rankings, field changes and calls.

const FIRST_ROWS = 200; // rows of a table, until the rest is asked for

function casePage(item) {
  const section = (title, ...content) => [h("h3", title), content];
  const ofBaseline = item.verdict === "missing" ? " in the baseline" : "";
  const changed = item.edits?.reduce((sum, [, changes]) => sum + changes.length, 0);
  return [
    h(
      "div.line",
      h(`span.badge.${item.verdict}`, item.verdict),
      h("h2", item.id),
      item.status && h(`span.badge.${item.status}`, item.status),
      h("span.dim.small", [fullName(item), item.tags?.join(", "), item.failed ? "fails the gate" : "passes the gate", item.cause].filter(Boolean).join(" · ")),
    ),
    h("p.question.text", item.input),
    h("div.figures", item.metrics?.map((row) => metricFigure(item.suite, row))),
    h("p.small.dim.text", [item.reasons, item.repeats].flat().filter(Boolean).join("  ·  ")),
    item.verdict === "stale" && h("p.alert.warn.small", "A stale case has no grade. A live run may not give what is shown here."),
    item.hints?.map((text) => h("p.alert.warn.small.text", text)),
    item.error && section("Error", h("pre.block", item.error)),
    item.findings && section("Notes on calls", item.findings.map(finding)),
    (item.checks || item.remarks) && section("Grading", item.checks?.map(check), h("p.dim.small.text", item.remarks?.join(" · "))),
    item.before ? rankings(item) : item.now && section(`Ranking${ofBaseline}`, ranking(item.now)),
    item.edits && section(`Field changes (${figure(changed)})`, editTable(item.suite, item.edits, "output")),
    item.view && section("Changes in the view", item.view.before && rankings(item.view), editTable(item.suite, item.view.edits, "view")),
    item.tools && section("Changes in the tools", item.tools.map(toolLine)),
    item.output && section(`${item.now ? "Other output" : "Output"}${ofBaseline}`, h("div.block", namedValues(item.output))),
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
  return [h("p.text.finding", h("span.badge.warn", note), " ", message), table(fields, (change) => fieldRow(change, "request"))];
}

const table = (rows, draw) => listing(h("table"), rows, draw);

// Fills a node with the first rows, and a button for the rest. A search shows all, since it may have found any.
function listing(node, rows, draw) {
  const first = state.patterns.length > 0 ? rows.length : FIRST_ROWS;
  fill(node, rows.slice(0, first).map((row, index) => draw(row, index)));
  const more = rows.length > first && h("button", `Show all ${figure(rows.length)}`);
  if (more) {
    more.onclick = () => {
      fill(node, rows.slice(first).map((row, index) => draw(row, first + index)));
      node.tabIndex = -1;
      node.focus({ preventScroll: true });
      more.remove();
    };
  }
  return [node, more];
}

function namedValues(values) {
  return h("dl.values", values.map(([name, text]) => [name && h("dt.dim.mono", name), h(name ? "dd.text" : "dd.text.whole", text)]));
}

// Shows each edit once. Its repeats are folded, and so are the edits that an earlier case has shown.
function editTable(suite, edits, subject) {
  const rows = (changes) => table(changes, (change) => fieldRow(change, subject));
  const fold = (summary, changes) => h("details.alike", h("summary.dim.small", summary), rows(changes));
  const fresh = edits.filter(([, , earlier]) => earlier === null);
  const told = Map.groupBy(edits.filter(([, , earlier]) => earlier !== null), ([, , earlier]) => earlier);
  return [
    table(fresh, ([, [first, ...rest]]) => [
      fieldRow(first, subject),
      rest.length > 0 && h("tr.rest", Object.assign(h("td", fold(`and ${figure(rest.length)} alike`, rest)), { colSpan: 2 })),
    ]),
    [...told].map(([id, same]) => {
      const names = [...new Set(same.map(([name]) => name || subject))].join(", ");
      const link = Object.assign(h("a", id), { href: address({ suite, id }) });
      return fold([h("b.mono", names), ": as in ", link], same.flatMap(([, changes]) => changes));
    }),
  ];
}

function fieldRow([key, path, spans], subject) {
  const tags = { "=": "span", "-": "del", "+": "ins" };
  return h(
    "tr",
    h("td.key.mono", key !== null && h("span.dim", `${key} `), h("b", path || (key === null && subject))),
    h("td.text", spans.map(([mark, text]) => h(tags[mark], text))),
  );
}
