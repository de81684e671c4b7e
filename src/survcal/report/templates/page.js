"use strict";

const collator = new Intl.Collator("en", { numeric: true });

function sortBy(heading) {
  const table = heading.closest("table");
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

  const rows = [...table.tBodies[0].rows];
  const cell = (row) => row.cells[heading.cellIndex];
  const keyed = rows.some((row) => "key" in cell(row).dataset);
  rows.sort((first, second) => {
    const [a, b] = [cell(first), cell(second)];
    if (!keyed) return sign * collator.compare(a.textContent, b.textContent);
    // Empty cells go last in both directions.
    const empty = ("key" in b.dataset) - ("key" in a.dataset);
    return empty || sign * (a.dataset.key - b.dataset.key) || 0;
  });
  table.tBodies[0].append(...rows);
}

for (const heading of document.querySelectorAll("thead th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  button.title = "Sort";
  button.addEventListener("click", () => sortBy(heading));
  heading.append(button);
}

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}
reveal(location.hash);
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", () => reveal(link.hash));
}

// Paper cannot be unfolded, so each model's main evidence is opened for printing.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open], .screen)")];
  for (const section of folded) section.open = true;
});
addEventListener("afterprint", () => {
  for (const section of folded) section.open = false;
});
