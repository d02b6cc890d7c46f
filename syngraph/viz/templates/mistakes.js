// The filter and the page are kept in the address, so that links and Back can set them.
const list = document.getElementById("mistakes");
const rows = [...list.querySelectorAll(".mistake")];
const filters = [...list.querySelectorAll("select")];
const size = Number(list.dataset.size);

const address = (page) =>
  "#" + new URLSearchParams([...filters.map((x) => [x.name, x.value]), ["page", page]]);
const passes = (row) =>
  filters.every((x) => !x.value || row.dataset[x.name].split(" ").includes(x.value));
const number = (count) => count.toLocaleString("en");

function show() {
  const asked = new URLSearchParams(location.hash.slice(1));
  for (const filter of filters) filter.value = asked.get(filter.name) ?? "";
  const found = rows.filter(passes);
  const pages = Math.max(1, Math.ceil(found.length / size));
  const page = Math.min(pages, Math.max(1, parseInt(asked.get("page")) || 1));
  const first = (page - 1) * size;
  const shown = new Set(found.slice(first, first + size));
  for (const row of rows) row.hidden = !shown.has(row);

  list.querySelector("[role=status]").textContent = found.length
    ? `${number(first + 1)} to ${number(first + shown.size)} of ${number(found.length)}`
    : "No mistake has these labels.";
  list.querySelector("nav").hidden = pages === 1;
  list.querySelector("nav span").textContent = `Page ${number(page)} of ${number(pages)}`;
  for (const [rel, to] of Object.entries({ first: 1, prev: page - 1, next: page + 1, last: pages })) {
    const link = list.querySelector(`[rel=${rel}]`);
    if (to === page || to < 1 || to > pages) link.removeAttribute("href");
    else link.href = address(to);
  }
}

function arrive() {
  show();
  if (!location.hash) return;
  list.scrollIntoView();
  list.focus({ preventScroll: true });
}

list.addEventListener("change", () => {
  history.replaceState(null, "", address(1));
  show();
});
// A link to the address that is already open changes nothing, and should still lead to the list.
addEventListener("click", (event) => event.target.hash === location.hash && arrive());
addEventListener("hashchange", arrive);
arrive();
