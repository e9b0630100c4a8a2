// Finds the cases whose page has every term of a query, and marks those terms on the open page.

const NAME_PART = String.raw`[\p{L}\p{N}_/%=&?#-]`;
let knownNames;

// Returns a pattern for each word, or each phrase in quotes.
function searchPatterns(query) {
  const terms = [...query.matchAll(/"([^"]+)"?|[^\s"]\S*/g)].map(([word, phrase]) => phrase ?? word);
  return terms.map((term) => {
    const literal = term.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
    // The name of one document or case does not find longer ones: doc/12 is not doc/125, nor doc/12.5.
    const whole = String.raw`(?<![\p{L}\p{N}_-]|\d[.,])${literal}(?!${NAME_PART}|[.,][\p{L}\p{N}])`;
    return new RegExp(isName(term) ? whole : literal, "giu");
  });
}

// Says whether a term is a result's key or a case's id, and more than a plain word.
function isName(term) {
  if (/^[\p{L}\p{M}]+$/u.test(term)) return false;
  if (!knownNames) {
    const keys = new Set(report.cases.flatMap((item) => resultsOf(item).map(([, key]) => key)));
    const names = [...[...keys].map((key) => report.texts[key]), ...report.cases.flatMap((item) => [item.id, fullName(item)])];
    knownNames = new Set(names.map((name) => name.toLowerCase()));
  }
  return knownNames.has(term.toLowerCase());
}

const resultsOf = (item) => [item, item.view].flatMap((side) => [...(side?.now ?? []), ...(side?.before ?? [])]);

function matches(item, patterns) {
  return patterns.every((pattern) => (item.text ??= searchText(item)).search(pattern) >= 0);
}

// Returns all that `casePage` shows of a case, without the page's own headings.
function searchText(item) {
  const side = (spans, other) => spans.map(([mark, text]) => (mark === other ? "" : text)).join("");
  const change = ([key, path, spans]) => [key, path, side(spans, "+"), side(spans, "-")];
  const parts = [
    [fullName(item), item.verdict, item.status, item.tags, item.cause, item.input, item.reasons, item.repeats, item.hints],
    [item.error, item.remarks, item.output, item.expected],
    item.metrics?.map(([name, before, now]) => [name, before !== null && figure(before), figure(now)]),
    item.findings?.map(([note, message, changes]) => [note, message, changes.map(change)]),
    item.checks?.map(([text, , why]) => [text, why]),
    item.tools?.map(([, text]) => text),
    [item, item.view].map((each) => each?.edits?.map(([, changes]) => changes.map(change))),
    resultsOf(item).map(([, ...numbers]) => numbers.map((number) => report.texts[number])),
    item.calls?.map(([engine, name, outcome, , , , details = {}]) => [engine, name, outcome, Object.values(details)]),
  ];
  return parts.flat(Infinity).filter(Boolean).join("\n");
}

// Marks what the patterns find under a node, and unfolds whatever hides it.
function markMatches(node, patterns) {
  for (const pattern of patterns) {
    const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) texts.push(walker.currentNode);
    for (const text of texts) {
      for (const match of [...text.data.matchAll(pattern)].reverse()) {
        const found = text.splitText(match.index);
        found.splitText(match[0].length);
        found.replaceWith(h("mark", match[0]));
      }
    }
  }
  for (const fold of node.querySelectorAll("details:has(> :not(summary) mark)")) fold.open = true;
}
