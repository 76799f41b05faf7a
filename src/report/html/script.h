#pragma once

#include <string_view>

namespace lowtide {

/// The page is whole without it, as in a mail client. It sorts and filters each Grid, and adds
/// buttons that copy commands. Only the rows in view are in the document, so long grids stay quick.
inline constexpr std::string_view kPageScript = R"js(
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const grouped = number => number.toLocaleString("en-US");
const formats = {
  count: grouped,
  usd(cents) {
    const size = Math.abs(cents);
    return `${cents < 0 ? "-" : ""}$${grouped(Math.floor(size / 100))}.${String(size % 100).padStart(2, "0")}`;
  },
  bytes(size) {
    let unit = 0;
    for (; size >= 1023.95 && unit < 5; ++unit) size /= 1024;
    return unit ? `${size.toFixed(1)} ${" KMGTP"[unit]}iB` : `${size} B`;
  },
};
const byName = new Intl.Collator("en", {numeric: true}).compare;

for (const pre of document.querySelectorAll(".code pre")) {
  const button = make("button", {textContent: "Copy"});
  button.onclick = () => {
    getSelection().selectAllChildren(pre);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  };
  pre.after(button);
}

function enliven(grid) {
  const table = grid.querySelector("table"), heads = [...table.tHead.rows[0].cells];
  const kinds = heads.map(head => head.dataset.kind);
  const [body, others, rest] = table.tBodies, total = table.tFoot?.rows[0];
  const rows = [...body.rows, ...(rest?.rows ?? [])], atFirst = body.rows.length;
  if (rows.length < 2) return;
  const order = rows.map((row, i) => i), cache = [], tests = new Map();
  const valueOf = (cell, kind) => kind in formats
    ? Number(cell.dataset.v ?? cell.textContent.replace(/[^-\d]/g, ""))
    : (cell.querySelector(".name") ?? cell).textContent.trim();
  const column = c => cache[c] ??= rows.map(row => valueOf(row.children[c], kinds[c]));
  const status = make("span", {className: "quiet", role: "status"});
  const more = make("button"), all = make("button");
  let shown = atFirst;

  function sum(row, label, some) {
    row.cells[0].textContent = label;
    kinds.forEach((kind, c) => {
      if (!(kind in formats)) return;
      const values = column(c);
      row.cells[c].textContent = formats[kind](some.reduce((sum, i) => sum + values[i], 0));
    });
  }
  function label(matching) {
    more.hidden = matching <= shown + 100;
    all.hidden = matching <= shown;
    more.textContent = "Show 100 more";
    all.textContent = `Show all ${grouped(matching)} rows`;
    status.textContent = matching < rows.length ? `${grouped(matching)} of ${grouped(rows.length)} match` : "";
  }
  function draw() {
    const active = [...tests.values()], matching = order.filter(i => active.every(test => test(i)));
    const fragment = new DocumentFragment(), folded = matching.slice(shown);
    body.replaceChildren();
    for (const i of matching.slice(0, shown)) fragment.append(rows[i]);
    body.append(fragment);
    if (others) {
      others.hidden = !folded.length;
      const unlisted = folded.includes(rows.length - 1) ? Number(grid.dataset.unlisted) : 0;
      sum(others.rows[0], `${grouped(folded.length + unlisted)} more`, folded);
    }
    if (total) sum(total, matching.length < rows.length ? "Total of those that match" : "Total", matching);
    label(matching.length);
  }

  heads.forEach((head, c) => {
    if (kinds[c] === "picture" || !head.textContent) return;
    const button = make("button", {textContent: head.textContent, title: "Sort by this column"});
    head.dataset.label = head.textContent;
    head.replaceChildren(button);
    button.onclick = () => {
      const isFigure = kinds[c] in formats, values = column(c);
      const down = head.ariaSort ? head.ariaSort === "ascending" : isFigure;
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = down ? "descending" : "ascending";
      const compare = isFigure ? (a, b) => a - b : byName;
      order.sort((a, b) => (down ? -1 : 1) * compare(values[a], values[b]) || a - b);
      draw();
    };
  });
  if (rest) {
    rest.remove();
    const pager = make("p", {className: "controls"});
    pager.append(more, all);
    grid.querySelector(".unfold").replaceWith(pager);
    const unfold = count => () => {
      const next = shown;
      shown += count;
      draw();
      Object.assign(body.rows[next], {tabIndex: -1}).focus({preventScroll: true});
    };
    more.onclick = unfold(100);
    all.onclick = unfold(rows.length);
    label(rows.length);
  }
  if (rows.length <= 8) return;

  const controls = make("p", {className: "controls"});
  const refilter = (key, test) => {
    tests.set(key, test);
    shown = atFirst;
    draw();
  };
  const search = make("input", {type: "search", placeholder: "Filter", ariaLabel: "Filter the rows"});
  let texts;
  search.oninput = () => {
    const named = kinds.flatMap((kind, c) => kind === "text" || kind === "choice" ? [column(c)] : []);
    texts ??= rows.map((row, i) => named.map(values => values[i]).join(" ").toLowerCase());
    const words = search.value.toLowerCase().split(/\s+/);
    refilter(search, i => words.every(word => texts[i].includes(word)));
  };
  controls.append(search);
  kinds.forEach((kind, c) => {
    if (kind !== "choice") return;
    const name = heads[c].textContent, values = column(c), choices = [...new Set(values)].sort(byName);
    const select = make("select", {ariaLabel: name});
    for (const text of [`Any ${name.toLowerCase()}`, ...choices]) select.add(new Option(text));
    select.onchange = () => {
      const chosen = choices[select.selectedIndex - 1];
      refilter(select, i => chosen === undefined || values[i] === chosen);
    };
    if (choices.length > 1) controls.append(select);
  });
  controls.append(status);
  grid.prepend(controls);
}
document.querySelectorAll(".grid").forEach(enliven);

for (const tile of document.querySelectorAll(".tile")) {
  tile.onclick = () => {
    for (const select of document.querySelectorAll("#tables select")) {
      select.selectedIndex = 0;
      select.onchange();
    }
    const search = document.querySelector("#tables input[type=search]");
    if (!search) return;
    search.value = tile.dataset.find;
    search.oninput();
  };
}
)js";

}  // namespace lowtide
