// A ranked list, or the baseline's and today's with a line for each result that both have.

const GAP_WIDTH = 100; // of the lines' own coordinates; the style sheet stretches them

// Returns a row of `result_rows` with its texts.
function readResult([grade, ...numbers]) {
  const [key, title, ...rest] = numbers.map((number) => report.texts[number]);
  const fields = rest.flatMap((name, index) => (index % 2 ? [] : [[name, rest[index + 1]]]));
  return { key, title, grade, fields };
}

function result({ key, title, grade, fields }, index, tone = "plain", notes = null) {
  const line = [
    h("span.rank", index + 1),
    h("span.what", h("span.text", title || key), title && h("span.text.mono.dim", key)),
    h("span.notes", notes, grade !== null && h(`span.badge.${grade > 0 ? "new" : "flat"}`, `grade ${grade}`)),
  ];
  if (fields.length === 0) return h(`div.result.${tone}`, h("div.head", line));
  return h(`details.result.${tone}`, h("summary.head", line), namedValues(fields));
}

function ranking(rows) {
  return listing(h("div"), rows, (row, index) => Object.assign(result(readResult(row), index), { open: true }));
}

function toneOfMove(from, to) {
  if (from === to) return "flat";
  return from > to ? "good" : "bad";
}

function rankings({ before, now = [], cameFrom = [], unlabelled = [], edits = [] }) {
  const kept = new Set(cameFrom);
  const edited = Map.groupBy(edits.flatMap(([, changes]) => changes), ([key]) => key);
  const old = before.map(readResult).map((row, index) =>
    kept.has(index + 1) ? result(row, index, "kept") : result(row, index, "bad", h("span.toned", "left")),
  );
  const links = [];
  const fresh = now.map(readResult).map((row, index) => {
    if (cameFrom[index] === null) {
      return result(row, index, "good", h("span.toned", unlabelled.includes(row.key) ? "entered, no label" : "entered"));
    }
    const from = cameFrom[index] - 1;
    const tone = toneOfMove(from, index);
    const move = from !== index && h(`span.toned.${tone}`, `${from > index ? "↑" : "↓"} from ${from + 1}`);
    const paths = edited.get(row.key)?.map(([, path]) => path);
    const node = result(row, index, "plain", [paths && h("span.toned.warn.one-line", `~ ${paths.join(", ")}`), move]);
    links.push(link(old[from], node, `${tone} ${row.grade > 0 ? "labelled" : ""}`));
    return node;
  });
  const gap = svg("svg", { preserveAspectRatio: "none", "aria-hidden": true }, links.map(({ line }) => line));
  const columns = [
    h("div.before", h("h3", "Baseline"), h("h3.narrow", "Left the baseline"), old),
    h("div.now", h("h3", "Now"), fresh),
  ];
  // A row is as high as its text, which depends on the window and on what is unfolded.
  const observer = new ResizeObserver(() => (gap.isConnected ? drawLinks(gap, links) : observer.disconnect()));
  columns.forEach((column) => observer.observe(column));
  return h("div.rankings", columns[0], h("div.gap", gap), columns[1]);
}

function link(from, to, classes) {
  const line = svg("path", { class: classes });
  const light = (on) => () => [from, to, line].forEach((part) => part.classList.toggle("lit", on));
  for (const end of [from, to]) Object.assign(end, { onmouseenter: light(true), onmouseleave: light(false) });
  return { from, to, line };
}

function drawLinks(gap, links) {
  const { top, height } = gap.getBoundingClientRect();
  const middle = (row) => {
    const box = row.firstChild.getBoundingClientRect();
    return box.top + box.height / 2 - top;
  };
  const ends = links.map(({ from, to }) => [middle(from), middle(to)]); // all are read before any is written
  gap.setAttribute("viewBox", `0 0 ${GAP_WIDTH} ${height}`);
  ends.forEach(([from, to], index) => {
    links[index].line.setAttribute("d", `M0,${from}C${GAP_WIDTH / 2},${from} ${GAP_WIDTH / 2},${to} ${GAP_WIDTH},${to}`);
  });
}
