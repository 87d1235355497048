// Back can restore a page with what was typed before leaving it, while its rows are still those of the old filters.
"use strict";

addEventListener("pageshow", (event) => {
  if (event.persisted) document.querySelector(".filters form")?.reset();
});
