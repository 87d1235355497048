// Conveniences only: every page and form works without this file.
"use strict";

document.querySelector("form[data-submit]")?.submit();

// The first field at fault is brought into view, with its label and what is said beside it.
const invalid = document.querySelector('[aria-invalid="true"]');
for (let fold = invalid?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
invalid?.focus({ preventScroll: true });
invalid?.closest("label")?.scrollIntoView({ block: "center" });

// What was typed in a dialog or a filter outlasts a change of language or theme.
const typed = () => [...document.querySelectorAll('input:not([type="hidden"], [type="password"], [type="checkbox"]), select')];
document.querySelector(".preferences")?.addEventListener("submit", () => {
  sessionStorage.setItem("typed", JSON.stringify({ page: location.href, values: typed().map((field) => [field.name, field.value]) }));
});
addEventListener("pageshow", () => {
  const kept = JSON.parse(sessionStorage.getItem("typed"));
  sessionStorage.removeItem("typed");
  if (kept?.page !== location.href) return;
  typed().forEach((field, i) => {
    const [name, value] = kept.values[i] ?? [];
    if (field.name !== name || field.value === value) return;
    field.value = value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  });
});

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (search && event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.closest("input, textarea, select")) {
    event.preventDefault();
    search.select();
    search.focus();
  }
});

for (const button of document.querySelectorAll("[data-copy]")) {
  const label = button.querySelector("span");
  const idle = label.textContent;
  button.hidden = false;
  button.addEventListener("click", async () => {
    const source = document.getElementById(button.dataset.copy);
    try {
      await navigator.clipboard.writeText(source.textContent);
      label.textContent = button.dataset.copied;
      setTimeout(() => (label.textContent = idle), 2000);
    } catch {
      // Plain http has no clipboard, so the text is selected for the reader to copy.
      source.closest("details")?.setAttribute("open", "");
      source.scrollIntoView({ block: "nearest" });
      getSelection().selectAllChildren(source);
    }
  });
}

// A recovery's count holds only for the times that were counted.
const counted = document.querySelector("[data-stale-on-input]");
document.addEventListener("input", (event) => {
  if (counted && event.target.type === "datetime-local") counted.hidden = true;
});

// While an attempt is about to be made, the parts of the page that it changes are fetched again.
const live = () => document.querySelectorAll("[data-live]");
const served = new Map([...live()].map((part) => [part.id, part.outerHTML]));

const stalled = document.getElementById("stalled");

// The address of a refused form shows no page, so the body names the one to fetch.
async function fetchAgain() {
  const response = await fetch(document.body.dataset.here);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // Another tab may have signed out, or signed in elsewhere.
  return response.ok && page.body.dataset.as === document.body.dataset.as ? page : null;
}

async function follow(wait) {
  if (!document.querySelector("[data-busy]")) {
    // An attempt that is far off is not waited for, so what the page says of it grows old.
    if (document.querySelector("[data-live] li.pending")) setTimeout(() => (stalled.hidden = false), 60000);
    return;
  }
  if (wait > 30000) {
    stalled.hidden = false;
    return;
  }
  await new Promise((resolve) => setTimeout(resolve, wait));
  const page = await fetchAgain().catch(() => null);
  stalled.hidden = page !== null;
  for (const part of live()) {
    const fresh = page?.getElementById(part.id);
    if (fresh && fresh.outerHTML !== served.get(part.id) && !part.contains(document.activeElement)) {
      served.set(part.id, fresh.outerHTML);
      part.replaceWith(fresh);
    }
  }
  follow(wait * 1.2);
}
follow(500);
