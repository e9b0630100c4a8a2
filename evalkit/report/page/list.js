// The list of cases with its filter and search, and the address, which always names the open case.

const PAGE_SIZE = 100; // entries added to the list at a time
const state = { filter: "all", query: "", patterns: [], shown: [], current: null, isTyping: false };
const entries = new Map();
const passes = (item, filter) => filter === "all" || (filter === "failed" ? item.failed : item.verdict === filter);

function entry(item) {
  const [name, before, now] = item.metrics?.find(([n, a, b]) => isQuality(item.suite, n) && a != null && a !== b) ?? [];
  const node = h(
    "button.entry",
    h(`span.badge.${item.verdict}`, item.verdict),
    h("b.one-line", report.suites.length > 1 ? fullName(item) : item.id),
    name
      ? h(`span.small.toned.${toneOf(item.suite, name, now - before)}`, `${name} ${signed(now - before)}`)
      : h(`span.small.toned.${item.status ?? "flat"}`, item.status),
    h("span.dim.small.one-line", item.input?.slice(0, 200) ?? item.reasons?.[0]),
    item.repeats && h("span.dim.small.one-line", item.repeats),
  );
  node.tabIndex = -1;
  node.onclick = () => reveal(item);
  entries.set(item, node);
  return node;
}

function extendList(upTo) {
  fill(byId("list"), state.shown.slice(entries.size, upTo).map(entry));
}

// Lists the cases that pass a filter and a query.
function drawList(filter, query) {
  const patterns = searchPatterns(query);
  const found = report.cases.filter((item) => matches(item, patterns));
  Object.assign(state, { filter, query, patterns, shown: found.filter((item) => passes(item, filter)) });
  if (byId("search").value !== query) byId("search").value = query;
  const hadFocus = byId("filters").contains(document.activeElement);
  const chips = ["all", "failed", ...report.verdicts].map((name) => {
    const number = found.filter((item) => passes(item, name)).length;
    return (number > 0 || name === filter) && chip(`${name} ${figure(number)}`, name, name === filter, () => narrow(name));
  });
  replace(byId("filters"), chips);
  if (hadFocus) byId("filters").querySelector("[aria-pressed=true]").focus();
  entries.clear();
  replace(byId("list"), state.shown.length === 0 && h("p.dim", "No case matches."));
  extendList(PAGE_SIZE);
}

// Opens a case of the list. Without one, `instead` is shown.
function drawCase(item, instead = null) {
  const [list, page] = [byId("list"), byId("case")];
  for (const old of list.querySelectorAll("[tabindex='0']")) {
    old.removeAttribute("aria-current");
    old.tabIndex = -1;
  }
  state.current = item;
  replace(page, item ? casePage(item) : instead).scrollTop = 0;
  extendList(state.shown.indexOf(item) + PAGE_SIZE);
  const node = entries.get(item ?? state.shown[0]);
  if (node) node.tabIndex = 0;
  if (!item) return;
  node.setAttribute("aria-current", true);
  scrollWithin(list, node);
  markMatches(page, state.patterns);
  const mark = [...page.querySelectorAll("mark")].find((each) => each.checkVisibility());
  if (mark) scrollWithin(page, mark);
}

// Not scrollIntoView, which would move the whole page too.
function scrollWithin(frame, node) {
  const [inner, outer] = [node.getBoundingClientRect(), frame.getBoundingClientRect()];
  frame.scrollTop += Math.min(0, inner.top - outer.top) || Math.max(0, inner.bottom - outer.bottom);
}

// Puts the open case into the address, and the filter and query beside it for Back and for a reload.
function remember({ isNewStep }) {
  const [hash, view] = [state.current ? address(state.current) : "#", { filter: state.filter, query: state.query }];
  const isSame = hash === (location.hash || "#") && JSON.stringify(view) === JSON.stringify(history.state);
  if (!isSame) history[isNewStep ? "pushState" : "replaceState"](view, "", hash);
}

// Changes the filter or the query. All the letters of one query are one step back.
function narrow(filter, query = state.query) {
  const isTyping = query !== state.query;
  drawList(filter, query);
  drawCase(state.shown.includes(state.current) ? state.current : state.shown[0]);
  remember({ isNewStep: !(isTyping && state.isTyping) });
  state.isTyping = isTyping;
}

// Opens any case, and brings it onto the screen.
function reveal(item, { isNewStep = true } = {}) {
  if (!state.shown.includes(item)) drawList("all", "");
  if (item !== state.current || !entries.get(item)?.hasAttribute("aria-current")) drawCase(item);
  remember({ isNewStep });
  state.isTyping = false;
  if (document.activeElement !== byId("search")) focusList();
  scrollToCase();
}

const focusList = () => byId("list").querySelector("[tabindex='0']")?.focus({ preventScroll: true });

// On a narrow screen the case stands under the list, and else beside it.
function scrollToCase() {
  const isBeside = byId("case").offsetLeft > byId("list").offsetLeft;
  if (isBeside) byId("browser").scrollIntoView({ block: "nearest" });
  else byId("case").scrollIntoView({ block: "start" });
}

// Shows what the address names: when the page loads, after Back or Forward, and when a link is followed.
function followAddress() {
  const hadFocus = byId("browser").contains(document.activeElement) && document.activeElement !== byId("search");
  const isLink = history.state === null;
  const asked = new URLSearchParams(location.hash.slice(1));
  const [suite, id] = [asked.get("suite"), asked.get("case")];
  const isAsked = (item) => item.id.toWellFormed() === id && [null, item.suite.toWellFormed()].includes(suite);
  const item = report.cases.find(isAsked);
  drawList(history.state?.filter ?? "all", history.state?.query ?? "");
  if (item && !state.shown.includes(item)) drawList("all", "");
  if (location.hash && !item) {
    drawCase(null, noSuchCase(id === null ? location.hash : [suite, id].filter(Boolean).join("/")));
  } else {
    drawCase(item ?? state.shown[0]);
    remember({ isNewStep: false });
  }
  state.isTyping = false;
  if (hadFocus) focusList();
  if (isLink && asked.size > 0) scrollToCase();
}

function noSuchCase(name) {
  const node = h("p.alert.warn", "This report has no case ", h("b.text", name), ". The link may be from another run. Choose a case from the list.");
  node.setAttribute("role", "alert");
  return node;
}
