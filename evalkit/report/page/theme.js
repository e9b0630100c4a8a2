// Light or dark: the system's choice, until the reader makes one.

const THEME_KEY = "evalkit-theme";
const root = document.documentElement.dataset;

// A browser may refuse storage to a file or a sandboxed frame. The choice then lasts as long as the page.
function withStorage(use) {
  try {
    use(localStorage);
  } catch {}
}

function switchTheme() {
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME_KEY, root.theme));
}

withStorage((storage) => (root.theme = storage.getItem(THEME_KEY) ?? ""));
