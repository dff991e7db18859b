"use strict";
// The block keeps these names from clashing with those of figures.js.
{
  const FEW_CARDS = 3;
  const MOST_SITE_LINKS = 3;
  const findAll = (selector, root = document) => [...root.querySelectorAll(selector)];
  const [filter, byName, byStatus, fold, shown] = ["filter", "name", "status", "fold", "shown"].map(
    (id) => document.getElementById(id),
  );
  const labelLists = filter.dataset.labels.split("\n").map((line) => line.split("\t"));
  const cards = findAll(".card");
  const listVisibleCards = () => cards.filter((card) => !card.hidden);
  const getAnchor = (card) => card.querySelector(":scope > a").id;
  const getName = (card) => card.querySelector(".name").textContent.toLowerCase();

  function hasWantedStatus(card) {
    const status = card.dataset.status;
    if (byStatus.value === "failed") return status === "failed" || status === "error";
    return !byStatus.value || status === byStatus.value;
  }

  // Returns the positions of the labels that hold any of the words, or null if a word is in none.
  function findLabels(labels, words) {
    const found = new Set();
    for (const word of words) {
      const holders = [...labels.keys()].filter((at) => labels[at].toLowerCase().includes(word));
      if (holders.length === 0) return null;
      for (const position of holders) found.add(position);
    }
    return [...found];
  }

  // Shows why a card was found, as links with the ids that anchors.py gives.
  function linkSites(card, labels, positions) {
    card.querySelector(":scope > summary > .sites")?.remove();
    if (positions.length === 0) return;
    const sites = Object.assign(document.createElement("span"), { className: "sites" });
    for (const position of positions.slice(0, MOST_SITE_LINKS)) {
      const own = `${getAnchor(card)}-${position}`;
      const link = Object.assign(document.createElement("a"), { textContent: labels[position] });
      link.href = `#${document.getElementById(own) ? own : getAnchor(card)}`;
      sites.append(link, " ");
    }
    const others = positions.length - MOST_SITE_LINKS;
    if (others > 0) sites.append(`and ${others} more`);
    card.querySelector(".name").after(sites);
  }

  // Keeps the columns of the sites that were found, or all of them if the grid has none of those.
  function filterColumns(grid, siteWords) {
    const labels = findAll("thead th", grid).map((heading) => heading.title.toLowerCase());
    const isFound = labels.map((label) => siteWords.some((word) => label.includes(word)));
    const hasFound = isFound.includes(true);
    grid.classList.toggle("narrowed", hasFound);
    for (const row of grid.rows) {
      for (const [column, found] of isFound.entries()) {
        row.cells[column + 1].hidden = hasFound && !found;
      }
    }
  }

  function applyFilter() {
    const words = byName.value.toLowerCase().split(/\s+/).filter(Boolean);
    const visible = new Set();
    const siteWords = new Set();
    for (const card of cards) {
      const name = getName(card);
      const labels = labelLists[card.dataset.labels];
      const otherWords = words.filter((word) => !name.includes(word));
      const positions = hasWantedStatus(card) ? findLabels(labels, otherWords) : null;
      card.hidden = positions === null;
      if (card.hidden) continue;
      visible.add(getAnchor(card));
      for (const word of otherWords) siteWords.add(word);
      linkSites(card, labels, positions);
    }

    const isFiltered = visible.size < cards.length;
    for (const row of findAll("tr[data-card]")) row.hidden = !visible.has(row.dataset.card);
    for (const count of findAll("tr.rest")) count.hidden = isFiltered;
    for (const grid of findAll(".changes")) filterColumns(grid, [...siteWords]);
    for (const table of findAll(".news, .changes")) {
      table.parentElement.hidden = !table.querySelector("tr[data-card]:not([hidden])");
    }
    for (const section of findAll(".cards, #grids")) {
      section.hidden = !section.querySelector(".card:not([hidden]), tr[data-card]:not([hidden])");
    }
    shown.value = isFiltered ? `Showing ${visible.size} of ${cards.length}` : "";
  }

  // Not every browser unfolds by itself what a link leads to.
  function revealTarget() {
    const target = document.getElementById(location.hash.slice(1));
    if (!target) return;
    if (target.closest(".card[hidden]")) {
      byName.value = "";
      byStatus.value = "";
      applyFilter();
    }
    for (let part = target.closest("details"); part; part = part.parentElement.closest("details")) {
      part.open = true;
    }
    target.scrollIntoView();
  }

  // Paper cannot be unfolded. It gets a few cards whole, or else those that are open, or the worst.
  function listPartsToPrint() {
    const visible = listVisibleCards();
    const tests = findAll("#tests details");
    if (visible.length <= FEW_CARDS) {
      const statistics = visible.flatMap((card) => findAll(".more:not(.curves)", card));
      return [...tests, ...visible, ...statistics, ...findAll("footer details")];
    }
    if (visible.some((card) => card.open)) return tests;
    return [...tests, ...visible.filter((card) => "news" in card.dataset).slice(0, FEW_CARDS)];
  }

  // Without scripts the page is whole, and has no controls that would do nothing.
  filter.hidden = cards.length === 0;
  filter.addEventListener("input", applyFilter);
  addEventListener("hashchange", revealTarget);
  addEventListener("pageshow", () => {
    // A browser may have restored the controls.
    if (byName.value || byStatus.value) applyFilter();
  });
  revealTarget();

  fold.addEventListener("click", () => {
    const open = fold.textContent === "Open all";
    for (const card of listVisibleCards()) card.open = open;
    fold.textContent = open ? "Close all" : "Open all";
  });

  let unfolded = [];
  addEventListener("beforeprint", () => {
    unfolded = listPartsToPrint().filter((part) => !part.open);
    for (const part of unfolded) part.open = true;
  });
  addEventListener("afterprint", () => {
    for (const part of unfolded) part.open = false;
  });
}
