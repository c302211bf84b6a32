// Shows a report inside the app, and offers its files.

import { fromBase64 } from "./request.js";

const TITLES = {
  "report.html": "Report",
  "result.json": "JSON",
  "lesions.csv": "Lesions",
  "masks.zip": "Masks",
  "before-result.json": "JSON before",
  "before-masks.zip": "Masks before",
  "after-result.json": "JSON after",
  "after-masks.zip": "Masks after",
  "simulation.png": "Picture",
  "animation.webp": "Animation",
  "results.xlsx": "Workbook",
  "reliability.csv": "Noise",
  "protocol.yaml": "Protocol",
  "study.zip": "Everything",
};
const sheets = new Map();

/** `html` is the whole page that the command writes. Its style is confined to `host`, and its scripts never run. */
export function embedReport(host, html, reword) {
  const styles = [];
  const page = document.createElement("template");
  page.innerHTML = html.replace(/<style[^>]*>(.*?)<\/style>/gs, (_, style) => styles.push(style) && "");
  for (const each of page.content.querySelectorAll("meta, script, footer, title:not(svg title)")) each.remove();
  for (const sentence of page.content.querySelectorAll("li, p, dd, small, span")) {
    for (const text of sentence.childNodes) if (text instanceof Text) text.data = reword(text.data);
  }
  if (!sheets.has(host)) document.adoptedStyleSheets.push(sheets.set(host, new CSSStyleSheet()).get(host));
  sheets.get(host).replaceSync(`#${host.id} { ${styles.join("\n").replaceAll(":root", "&")} }`);
  host.replaceChildren(page.content);
}

/** A URL for each file of a response, by name. */
export function resultFiles({ report, files }) {
  return fileAddresses([["report.html", report], ...Object.entries(files).map(([name, text]) => [name, fromBase64(text)])]);
}

/** A URL for each [name, content]. The tab holds the contents, so they download whatever becomes of the server. */
export function fileAddresses(contents) {
  const address = content => URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  return Object.fromEntries(contents.map(([name, content]) => [name, address(content)]));
}

/** Each file's name is prefixed with that of `source`, or of its own in `sources`. */
export function offerDownloads(host, files, source = "", sources = {}) {
  for (const old of host.children) URL.revokeObjectURL(old.href);
  const links = Object.entries(files).map(([name, href]) => {
    const download = `${(sources[name] ?? source).replace(/\.[^.]*$/, "")}-${name}`;
    const link = Object.assign(document.createElement("a"), { className: "button", href, download, title: `Download ${name}` });
    link.innerHTML = '<svg class="icon" aria-hidden="true"><use href="/static/icons.svg#download"/></svg>';
    link.append(TITLES[name] ?? "CSV");
    return link;
  });
  host.replaceChildren(...links);
}
