// The list of cases, with its filter, search and keys.

const PAGE_SIZE = 100; // entries added to the list at a time
const state = { filter: "all", shown: [], current: null };
const entries = new Map();
const address = (item) => `#${new URLSearchParams({ suite: item.suite, case: item.id })}`;
const passes = (item, filter) => filter === "all" || (filter === "failed" ? item.failed : item.verdict === filter);

function searchText(item) {
  const results = [...(item.now ?? []), ...(item.before ?? [])].flatMap(([key, title]) => [key, title]);
  const paths = item.fields?.map(([, path]) => path);
  return [item.suite, item.id, item.tags, item.input, item.reasons, item.hints, item.output, paths, results].flat().join("\n").toLowerCase();
}

function entry(item) {
  const [name, before, now] = item.metrics?.find(([n, a, b]) => isQuality(item.suite, n) && a != null && a !== b) ?? [];
  const node = h(
    "button.entry",
    h(`span.badge.${item.verdict}`, item.verdict),
    h("b.one-line", report.suites.length > 1 ? `${item.suite}/${item.id}` : item.id),
    name
      ? h(`span.small.toned.${toneOf(item.suite, name, now - before)}`, `${name} ${signed(now - before)}`)
      : h(`span.small.toned.${item.status ?? "flat"}`, item.status),
    h("span.dim.small.one-line", item.input?.slice(0, 200) ?? item.reasons?.[0]),
  );
  node.tabIndex = -1;
  node.onclick = () => select(item);
  entries.set(item, node);
  return node;
}

function extendList(upTo) {
  fill(byId("list"), state.shown.slice(entries.size, upTo).map(entry));
}

function select(item, { remember = true } = {}) {
  const [list, old] = [byId("list"), entries.get(state.current)];
  const hadFocus = list.contains(document.activeElement);
  old?.removeAttribute("aria-current");
  if (old) old.tabIndex = -1;
  state.current = item;
  replace(byId("case"), item && casePage(item)).scrollTop = 0;
  if (!item) return;
  extendList(state.shown.indexOf(item) + PAGE_SIZE);
  const node = entries.get(item);
  node.setAttribute("aria-current", true);
  node.tabIndex = 0;
  if (hadFocus) node.focus({ preventScroll: true });
  // Not scrollIntoView, which would move the whole page too.
  const [box, frame] = [node.getBoundingClientRect(), list.getBoundingClientRect()];
  list.scrollTop += Math.min(0, box.top - frame.top) || Math.max(0, box.bottom - frame.bottom);
  if (remember) history.replaceState(null, "", address(item));
}

function refresh(filter = state.filter) {
  state.filter = filter;
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = report.cases.filter((item) => words.every((word) => (item.text ??= searchText(item)).includes(word)));
  const hadFocus = byId("filters").contains(document.activeElement);
  const chips = ["all", "failed", ...report.verdicts].map((name) => {
    const number = found.filter((item) => passes(item, name)).length;
    return (number > 0 || name === filter) && chip(`${name} ${figure(number)}`, name, name === filter, () => refresh(name));
  });
  replace(byId("filters"), chips);
  if (hadFocus) byId("filters").querySelector("[aria-pressed=true]").focus();
  state.shown = found.filter((item) => passes(item, filter));
  entries.clear();
  replace(byId("list"), state.shown.length === 0 && h("p.dim", "No case matches."));
  select(state.shown.includes(state.current) ? state.current : state.shown[0], { remember: false });
}

function reveal(item) {
  if (!state.shown.includes(item)) {
    byId("search").value = "";
    refresh("all");
  }
  select(item);
  byId("browser").scrollIntoView({ block: "nearest" });
}

function step(by) {
  const item = state.shown[state.shown.indexOf(state.current) + by];
  if (item) reveal(item);
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
}

function followAddress() {
  const item = location.hash && report.cases.find((other) => address(other) === location.hash);
  if (item) reveal(item);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const arrows = { ArrowDown: () => step(1), ArrowUp: () => step(-1) };
  const toList = () => (entries.get(state.current) ? entries.get(state.current).focus() : byId("search").blur());
  const letters = {
    j: arrows.ArrowDown,
    k: arrows.ArrowUp,
    f: () => refresh(state.filter === "failed" ? "all" : "failed"),
    t: switchTheme,
    "/": () => byId("search").select(),
  };
  const keys =
    event.target === byId("search")
      ? { ...arrows, Enter: toList, Escape: toList }
      : { ...letters, ...(byId("list").contains(event.target) ? arrows : {}) };
  if (keys[event.key]) {
    event.preventDefault();
    keys[event.key]();
  }
}

document.title = `evalkit · ${report.headline}`;
replace(byId("headline"), report.ok ? "✓ " : "✗ ", report.headline).className = report.ok ? "good" : "bad";
replace(byId("suites"), report.suites.map((suite) => suiteCard(suite, reveal)));
replace(byId("steps"), report.steps.map(([command, why]) => `${command}  # ${why}\n`));
byId("search").oninput = () => refresh();
byId("theme").onclick = switchTheme;
byId("list").onscroll = ({ target }) => {
  if (target.scrollTop + 2 * target.clientHeight > target.scrollHeight) extendList(entries.size + PAGE_SIZE);
};
addEventListener("keydown", onKey);
addEventListener("hashchange", followAddress);
refresh();
followAddress();
