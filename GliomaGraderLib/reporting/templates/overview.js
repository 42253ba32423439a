const form = document.getElementById("choices");
const list = document.getElementById("cases");
const cases = [...list.children];
const STATUSES = ["failed", "not_graded", "graded"];

// For each order, a number that is lowest for the case that comes first.
const ranks = {
  doubt: (data) => -data.doubt,
  status: (data) => STATUSES.indexOf(data.status),
  largest: (data) => -(data.volume ?? -Infinity),
  smallest: (data) => +(data.volume ?? Infinity),
  listed: (data) => +data.listed,
};

function isWanted(data) {
  const { status, reviewed, doubt, smallest, largest } = Object.fromEntries(new FormData(form));
  return (
    (!status || data.status === status) &&
    (!reviewed || data.reviewed === reviewed) &&
    (!doubt || +data.doubt >= +doubt) &&
    (!smallest || +data.volume >= +smallest) &&
    (!largest || +data.volume <= +largest)
  );
}

function show() {
  const rank = ranks[form.elements.order.value];
  const wanted = cases.filter((each) => isWanted(each.dataset));
  list.replaceChildren(...wanted.sort((a, b) => rank(a.dataset) - rank(b.dataset) || 0));
  form.elements.shown.value = `${wanted.length} of ${cases.length}`;
}

form.addEventListener("input", show);
form.addEventListener("submit", (event) => event.preventDefault());
// Going back from a report restores the choices only after the page has loaded.
window.addEventListener("pageshow", show);
