// A heading sorts its table: words from A to Z, and numbers from the largest. Again reverses it.
for (const heading of document.querySelectorAll(".findings > thead th")) {
  heading.addEventListener("click", () => {
    const table = heading.closest("table");
    const numeric = heading.classList.contains("number");
    const ascending = heading.ariaSort ? heading.ariaSort === "descending" : !numeric;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = ascending ? "ascending" : "descending";

    const cell = (line) => line.rows[0].cells[heading.cellIndex];
    const compare = numeric
      ? (a, b) => cell(a).dataset.value - cell(b).dataset.value
      : (a, b) => cell(a).textContent.localeCompare(cell(b).textContent);
    table.append(...[...table.tBodies].sort((a, b) => (ascending ? compare(a, b) : compare(b, a))));
  });
}
