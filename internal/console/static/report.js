// A report that is too large for its page is fetched whole when it is copied.
"use strict";

for (const link of document.querySelectorAll("a[data-copy-whole]")) {
  if (!navigator.clipboard) continue; // Plain http has no clipboard, so the link stays a download.
  const label = link.querySelector("span");
  label.textContent = link.dataset.copyWhole;
  link.addEventListener("click", async (event) => {
    event.preventDefault();
    const text = fetch(link.href).then(async (response) => {
      if (!response.ok || response.redirected) throw new Error(response.statusText);
      return new Blob([await response.text()], { type: "text/plain" });
    });
    try {
      // Safari allows the write only during the click, so the clipboard is given the promise.
      await navigator.clipboard.write([new ClipboardItem({ "text/plain": text })]);
      label.textContent = link.dataset.copied;
      setTimeout(() => (label.textContent = link.dataset.copyWhole), 2000);
    } catch {
      location.assign(link.href);
    }
  });
}
