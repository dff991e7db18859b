"use strict";
const [filter, byName, byStatus, fold, shown] = ["filter", "name", "status", "fold", "shown"].map(
  (id) => document.getElementById(id),
);
const cards = [...document.querySelectorAll(".card")];
const visible = () => cards.filter((card) => !card.hidden);

function applyFilter() {
  const words = byName.value.toLowerCase().split(/\s+/);
  for (const card of cards) {
    const name = card.querySelector(".name").textContent.toLowerCase();
    const wanted = !byStatus.value || card.dataset.status === byStatus.value;
    card.hidden = !(wanted && words.every((word) => name.includes(word)));
  }
  for (const section of document.querySelectorAll(".cards")) {
    section.hidden = !section.querySelector(".card:not([hidden])");
  }
  const count = visible().length;
  shown.value = count < cards.length ? `Showing ${count} of ${cards.length}` : "";
}

// Without scripts the page is whole, and has no controls that would do nothing.
filter.hidden = cards.length === 0;
filter.addEventListener("input", applyFilter);
addEventListener("pageshow", applyFilter);

fold.addEventListener("click", () => {
  const open = fold.textContent === "Open all";
  for (const card of visible()) card.open = open;
  fold.textContent = open ? "Close all" : "Open all";
});

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const part of folded) part.open = true;
});
addEventListener("afterprint", () => {
  for (const part of folded) part.open = false;
});
