// Each text is kept with its result in the tab's history, and never in an address, which gets logged.
const form = document.querySelector("form");
const fields = [...form.querySelectorAll("[name]")];
const [result, progress] = ["result", "progress"].map((id) => document.getElementById(id));
const DRAFT = `syngraph ${location.pathname}`;
let request = new AbortController();

const typed = () => fields.map((field) => field.value);

function show({ values, html }) {
  request.abort();
  fields.forEach((field, at) => (field.value = values[at]));
  result.innerHTML = html;
  progress.textContent = "";
}

async function explain(signal) {
  const body = new URLSearchParams(new FormData(form));
  const answer = await fetch("", { method: "POST", body, signal });
  if (!answer.ok) return { message: (await answer.json()).detail };
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  return { html: page.getElementById("result").innerHTML, message: "Done." };
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  request.abort();
  const [values, { signal }] = [typed(), (request = new AbortController())];
  progress.textContent = "Working…";
  const silence = { message: "There was no answer from the server. Check that it is still running." };
  const { html = "", message } = await explain(signal).catch(() => silence);
  if (signal.aborted) return;
  result.innerHTML = html;
  progress.textContent = message;
  history.pushState({ values, html }, "");
});
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  form.requestSubmit();
});
addEventListener("popstate", (event) => event.state && show(event.state));
// What was typed but not sent outlives a reload, and a visit to another page.
addEventListener("pagehide", () => sessionStorage.setItem(DRAFT, JSON.stringify(typed())));

const [{ type }] = performance.getEntriesByType("navigation");
const draft = type !== "navigate" && JSON.parse(sessionStorage.getItem(DRAFT));
if (!history.state) history.replaceState({ values: typed(), html: result.innerHTML }, "");
show({ ...history.state, values: draft || history.state.values });
