// Starts the pages, and shows the one that the address names, at the stage that the history holds.

import { analyse } from "./analyse.js";
import { cleft } from "./cleft.js";
import { compare } from "./compare.js";
import { simulate } from "./simulate.js";
import { study } from "./study.js";

const pages = [analyse, simulate, compare, cleft, study];

function route() {
  const shown = pages.find(page => location.hash === `#${page.name}`) ?? analyse;
  for (const page of pages) {
    const link = document.querySelector(`nav a[href="#${page.name}"]`);
    page.root.hidden = page !== shown;
    link.ariaCurrent = page === shown ? "page" : null;
    if (page === shown) document.title = `${link.textContent} · cutis`;
  }
  shown.restore();
  return shown;
}

history.scrollRestoration = "manual";
addEventListener("popstate", () => route().focus()); // Following a link to another page fires it too.
// A report's links to its own notes must not change the page.
addEventListener("click", event => {
  const link = event.target.closest('.report a[href^="#"]');
  const target = link?.closest(".report").querySelector(link.hash);
  if (!target) return;
  event.preventDefault();
  target.tabIndex = -1;
  target.focus();
});
// Otherwise the browser would open a file that misses the drop area, and leave the app.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, event => event.target.matches("input") || event.preventDefault());
}
route();
