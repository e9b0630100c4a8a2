// The conclusion, the keys, and the start.

const MAX_STEPS_UNFOLDED = 3;

function nextSteps(steps) {
  const lines = steps.map(([command, why]) => h("p.step", h("code", command), " ", h("span.dim.small", withCode(why))));
  const rest = lines.slice(MAX_STEPS_UNFOLDED);
  return [
    h("h3", "Next"),
    lines.slice(0, MAX_STEPS_UNFOLDED),
    rest.length > 0 && h("details", h("summary.dim.small", `More commands (${rest.length})`), rest),
  ];
}

// A case that is open but not yet on the screen is shown first, so that none is skipped unseen.
function step(by, event) {
  const isUnseen = byId("case").getBoundingClientRect().top > innerHeight - 100;
  const item = state.shown[state.shown.indexOf(state.current) + (isUnseen ? 0 : by)] ?? state.current ?? state.shown[0];
  if (item) reveal(item, { isNewStep: !event.repeat }); // a key that is held down is one step back
}

function switchFailed() {
  narrow(state.filter === "failed" ? "all" : "failed");
  focusList();
  scrollToCase();
}

function leaveSearch() {
  byId("search").blur();
  focusList();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const arrows = { ArrowDown: () => step(1, event), ArrowUp: () => step(-1, event) };
  const letters = {
    j: arrows.ArrowDown,
    k: arrows.ArrowUp,
    f: switchFailed,
    t: switchTheme,
    "/": () => (byId("search").focus(), byId("search").select()),
  };
  const keys =
    event.target === byId("search")
      ? { ...arrows, Enter: leaveSearch, Escape: leaveSearch }
      : { ...letters, ...(byId("list").contains(event.target) ? arrows : {}) };
  if (keys[event.key]) {
    event.preventDefault();
    keys[event.key]();
  }
}

const outcome = report.ok ? "good" : "bad";
document.title = `evalkit · ${report.headline}`;
byId("conclusion").classList.add(outcome);
replace(byId("outcome"), h(`span.badge.${outcome}`, report.ok ? "✓ Passed" : "✗ Failed"));
replace(byId("headline"), report.conclusion);
replace(byId("steps"), report.steps.length > 0 && nextSteps(report.steps));
replace(byId("suites"), report.suites.map((suite) => suiteCard(suite, reveal)));
byId("search").oninput = ({ target }) => narrow(state.filter, target.value);
byId("theme").onclick = switchTheme;
byId("list").onscroll = ({ target }) => {
  if (target.scrollTop + 2 * target.clientHeight > target.scrollHeight) extendList(entries.size + PAGE_SIZE);
};
addEventListener("keydown", onKey);
addEventListener("popstate", followAddress);
followAddress();
