// Shows the page that the address names.
import { changed, go, here } from "./address.js";
import { conceptsPage } from "./concepts.js";
import { empty, fill, h, toast } from "./dom.js";
import { filePage } from "./file.js";
import { libraryPage, welcome } from "./library.js";
import { searchPage } from "./search.js";
import { changes, follow, server } from "./server.js";
import { teachPage } from "./teach.js";
import { followAddress, WITHOUT_VIEWER } from "./viewer.js";

const PAGES = { "/": searchPage, "/concepts": conceptsPage, "/teach": teachPage, "/library": libraryPage, "/file": filePage };
const main = document.querySelector("main");
let shown = null;
let leaving = new AbortController();

async function showPage() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  for (const tab of document.querySelectorAll(".top nav a")) {
    tab.ariaCurrent = [tab.pathname, tab.dataset.also].includes(location.pathname) ? "page" : null;
    if (tab.ariaCurrent) document.title = `${tab.textContent} · shotindex`;
  }
  const root = h("div.stack");
  fill(main, root).focus({ preventScroll: true });
  const isEmpty = !server.index.moments && location.pathname !== "/library";
  try {
    await (isEmpty ? welcome : PAGES[location.pathname])(root, here(), signal);
  } catch (error) {
    if (!signal.aborted) root.append(empty(error.message, h("p", h("button", { onclick: showPage }, "Try again"))));
  }
}

function show() {
  if (!server.index) return;
  const page = changed({ ...WITHOUT_VIEWER, t: null });
  if (page !== shown) {
    shown = page;
    showPage();
  }
  followAddress();
}

document.addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href]:not([download])");
  if (!anchor || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(anchor.href);
  scrollTo(0, 0);
});
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason.name !== "AbortError") toast(event.reason.message);
});
addEventListener("popstate", show);
changes.addEventListener("index", () => {
  if (main.querySelector(".welcome")) shown = null;
  show();
});

history.replaceState(null, "", changed({ token: null })); // a cookie has it now
follow();
