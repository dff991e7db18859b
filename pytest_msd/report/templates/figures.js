// A closer look at the figures: naming a point, zooming a series, and enlarging.
// Events are caught at the document, so a page of thousands of figures costs nothing to open.
(() => {
  const DAY = 86400000;
  const MOST_TICKS = 4.6;
  const DEEPEST_ZOOM = 1 / 2000;
  const views = new WeakMap();
  const readout = Object.assign(document.createElement("div"), { className: "readout", role: "status" });
  const marker = makeShape("circle", { class: "marked", r: 12 });
  let drag = null;

  function makeShape(tag, attributes) {
    const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
    return shape;
  }

  function rescale(value, [from, to], [start, end]) {
    return start + ((value - from) / (to - from)) * (end - start);
  }

  // The inverse of ReadoutTable.encoded, in charts/readout.py.
  function decodeColumn([name, kind, origin, span, data, texts]) {
    const bytes = new DataView(Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0)).buffer);
    const values = [];
    let reach = 0;
    for (let at = 0; at < bytes.byteLength; at += 4) {
      const offset = span * bytes.getFloat32(at, true);
      values.push(origin + offset);
      if (offset > reach) reach = offset;
    }
    return { name, kind, values, texts, blur: reach * 2e-7 };
  }

  // What is known of a chart: its points, its whole range, and the range that it shows.
  function findView(chart) {
    if (!views.has(chart)) {
      const [box, range, x, y] = JSON.parse(chart.dataset.view);
      const holder = chart.dataset.points ? chart : document.querySelector(`[data-table="${chart.dataset.from}"]`);
      const columns = holder ? JSON.parse(holder.dataset.points).map(decodeColumn) : [];
      const xs = columns[x]?.values ?? [];
      const heights = holder ? y.map((column) => columns[column].values) : [];
      const isDrawn = (row) => !isNaN(xs[row]) && heights.some((each) => !isNaN(each[row]));
      // A cell of depth and time has a place even where nothing was measured.
      const hasValue = (row) => columns.some((each, at) => at !== x && at !== y[0] && !isNaN(each.values[row]));
      const rows = xs.map((_, row) => row).filter((row) => isDrawn(row) && (columns.length < 3 || hasValue(row)));
      const whole = { x: range.slice(0, 2), y: range.slice(2) };
      views.set(chart, {
        chart, columns, xs, heights, whole,
        rows: rows.sort((a, b) => xs[a] - xs[b]),
        across: box.slice(0, 2),
        up: box.slice(2),
        shown: whole,
        hasDates: columns[x]?.kind === "date",
        hasDatesUp: columns[y[0]]?.kind === "date",
        original: chart.cloneNode(true),
        row: null,
      });
    }
    return views.get(chart);
  }

  function formatDate(days, blur = 0) {
    const step = [1, 60, 300, 900, 3600].find((seconds) => seconds >= blur * 86400) ?? 86400;
    const date = new Date(Math.round((days * 86400) / step) * step * 1000);
    if (isNaN(date)) return String(days);
    return date.toISOString().slice(0, -5).replace("T", " ").replace(/:00$/, "").replace(" 00:00", "");
  }

  function formatValue({ kind, values, texts, blur }, row) {
    const value = values[row];
    if (isNaN(value)) return undefined;
    if (kind === "text") return texts[Math.round(value)];
    if (kind === "date") return formatDate(value, blur);
    // Digits finer than the stored ones would be noise.
    const step = 10 ** Math.ceil(Math.log10(blur));
    const rounded = step ? Math.round(value / step) * step : value;
    return String(Math.abs(rounded) >= 1e5 ? +rounded.toPrecision(10) : +rounded.toPrecision(6));
  }

  function placePoint(view, row, heights) {
    return [rescale(view.xs[row], view.shown.x, view.across), rescale(heights[row], view.shown.y, view.up)];
  }

  function isShown(view, row) {
    return view.xs[row] >= view.shown.x[0] && view.xs[row] <= view.shown.x[1];
  }

  function showPoint(view, row, heights = view.heights.find((each) => !isNaN(each[row]))) {
    if (!heights) return;
    view.row = row;
    const [cx, cy] = placePoint(view, row, heights);
    marker.setAttribute("cx", cx);
    marker.setAttribute("cy", cy);
    view.chart.append(marker);

    const lines = [];
    for (const column of view.columns) {
      const text = column.name ? formatValue(column, row) : undefined;
      if (text !== undefined) lines.push(`${column.name}: ${text}`);
    }
    const figure = view.chart.closest("figure");
    if (readout.parentNode !== figure) figure.append(readout);
    readout.textContent = lines.join("\n");
    // It stands in the corner that is farthest from the point.
    const frame = figure.getBoundingClientRect();
    const picture = view.chart.getBoundingClientRect();
    const isLeft = cx < (view.across[0] + view.across[1]) / 2;
    readout.style.inset = `${picture.top - frame.top}px ${isLeft ? "0 auto auto" : "auto auto 0"}`;
  }

  function hidePoint() {
    readout.remove();
    marker.remove();
  }

  function locatePointer(chart, event) {
    return new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse());
  }

  function showNearestPoint(view, pointer) {
    let nearest = null;
    for (const row of view.rows.filter((each) => isShown(view, each))) {
      for (const heights of view.heights) {
        const [x, y] = placePoint(view, row, heights);
        const distance = Math.hypot(x - pointer.x, y - pointer.y);
        if (distance < (nearest?.distance ?? Infinity)) nearest = { distance, row, heights };
      }
    }
    if (nearest) showPoint(view, nearest.row, nearest.heights);
  }

  function listNumberTicks([low, high], most) {
    const least = (high - low) / most;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= least);
    const ticks = [];
    for (let multiple = Math.ceil(low / step); multiple * step <= high; multiple++) {
      ticks.push([multiple * step, String(+(multiple * step).toPrecision(12)).replace("-", "\u2212")]);
    }
    return ticks;
  }

  function listDateTicks([low, high]) {
    const least = (high - low) / MOST_TICKS;
    const ticks = [];
    if (least > 14) {
      const step = [1, 2, 3, 6, 12, 24, 60, 120].find((months) => months * 30.44 >= least);
      const months = step ?? 600 * Math.ceil(least / 18262);
      const date = new Date(low * DAY);
      date.setUTCMonth(0, 1);
      date.setUTCHours(0, 0, 0, 0);
      for (; date / DAY <= high; date.setUTCMonth(date.getUTCMonth() + months)) {
        if (date / DAY >= low) ticks.push([date / DAY, formatDate(date / DAY).slice(0, months < 12 ? 7 : 4)]);
      }
      return ticks;
    }
    const steps = [1 / 60, 0.25, 1, 5, 15, 30, 60, 180, 360, 720, 1440, 2880, 5760, 10080, 20160];
    const step = steps.find((minutes) => minutes / 1440 >= least) / 1440;
    for (let multiple = Math.ceil(low / step); multiple * step <= high; multiple++) {
      ticks.push([multiple * step, formatDate(multiple * step).split(" ").pop()]);
    }
    return ticks;
  }

  // Return the heights that the lines and dots reach in a range of the x axis.
  function fitHeights(view, range) {
    const [first, last] = range.map((x) => rescale(x, view.whole.x, view.across));
    let [top, bottom] = [Infinity, -Infinity];
    for (const path of view.original.querySelectorAll("path:not(.axes)")) {
      for (const [, x, y] of path.getAttribute("d").matchAll(/[ML]([\d.-]+) ([\d.-]+)/g)) {
        if (x >= first && x <= last) [top, bottom] = [Math.min(top, y), Math.max(bottom, y)];
      }
    }
    if (view.hasDatesUp || top > bottom) return view.whole.y;
    // The places are stored to a tenth of a unit, which limits how far they can be stretched.
    const margin = Math.max((bottom - top) * 0.06, (20 - (bottom - top)) / 2);
    return [bottom + margin, top - margin].map((y) => rescale(y, view.up, view.whole.y));
  }

  function drawAxes(view) {
    const { chart, across, up, shown } = view;
    const axes = chart.querySelector(".axes");
    const yTexts = chart.querySelector("g.end");
    while (axes.nextSibling !== yTexts) axes.nextSibling.remove();
    const write = (text, x, y) => Object.assign(makeShape("text", { x, y }), { textContent: text });
    let commands = `M${across[0]} ${up[1]}V${up[0]}H${across[1]}`;
    for (const [place, text] of view.hasDates ? listDateTicks(shown.x) : listNumberTicks(shown.x, 6)) {
      const x = rescale(place, shown.x, across);
      commands += `M${x} ${up[0]}v9`;
      yTexts.before(write(text, x, up[0] + 38));
    }
    if (shown.y === view.whole.y) {
      for (const text of yTexts.children) commands += `M${across[0]} ${text.getAttribute("y") - 9}h-9`;
    } else {
      yTexts.replaceChildren();
      for (const [place, text] of listNumberTicks(shown.y, 7)) {
        const y = rescale(place, shown.y, up);
        commands += `M${across[0]} ${y}h-9`;
        yTexts.append(write(text, across[0] - 15, y + 9));
      }
    }
    axes.setAttribute("d", commands);
  }

  function drawLayers(view) {
    const { chart, across, up, whole, shown } = view;
    const moveX = (x) => rescale(rescale(+x, across, whole.x), shown.x, across);
    const moveY = (y) => rescale(rescale(+y, up, whole.y), shown.y, up);
    const box = [across[0], up[1], across[1] - across[0], up[0] - up[1]];
    // A nested picture clips what leaves the axes.
    const clipped = makeShape("svg", { x: box[0], y: box[1], width: box[2], height: box[3], viewBox: box });
    for (const path of chart.querySelectorAll("path:not(.axes)")) {
      const move = (_, command, x, y) => `${command}${moveX(x).toFixed(1)} ${moveY(y).toFixed(1)}`;
      path.setAttribute("d", path.getAttribute("d").replace(/([ML])([\d.-]+) ([\d.-]+)/g, move));
      clipped.append(path);
    }
    chart.prepend(clipped);
    for (const ring of chart.querySelectorAll("circle")) {
      const [cx, cy] = [ring.getAttribute("cx"), ring.getAttribute("cy")];
      const [x, y] = [moveX(cx), moveY(cy)];
      const parts = [ring, ring.nextSibling];
      for (const part of parts) part.setAttribute("transform", `translate(${x - cx} ${y - cy})`);
      if (x < across[0] || x > across[1]) parts.forEach((part) => part.remove());
    }
  }

  // Large pictures keep the lines and dots of small ones, which leaves room between them.
  function thinStrokes(chart) {
    if (!chart.closest(".enlarged") || innerWidth < 700) return;
    for (const path of chart.querySelectorAll("path[stroke-width]")) {
      path.style.strokeWidth = 0.6 * path.getAttribute("stroke-width");
    }
  }

  function zoomTo(view, low, high) {
    const [first, last] = view.whole.x;
    const length = Math.min(Math.max(high - low, (last - first) * DEEPEST_ZOOM), last - first);
    const start = Math.max(first, Math.min((low + high - length) / 2, last - length));
    const isZoomed = length < (last - first) * 0.999;
    const figure = view.chart.closest("figure");
    hidePoint();
    view.chart.replaceChildren(...view.original.cloneNode(true).childNodes);
    view.shown = view.whole;
    figure.classList.toggle("zoomed", isZoomed);
    figure.querySelector(".range")?.remove();
    if (isZoomed) {
      const range = [start, start + length];
      view.shown = { x: range, y: fitHeights(view, range) };
      drawLayers(view);
      drawAxes(view);
      const ends = range.map((x) => (view.hasDates ? formatDate(x, length / 200) : +x.toPrecision(6)));
      const note = Object.assign(document.createElement("p"), { className: "range" });
      note.textContent = `Showing ${ends[0]} to ${ends[1]}. Double-click for the whole.`;
      view.chart.after(note);
    }
    thinStrokes(view.chart);
  }

  function canZoom(chart) {
    return chart.closest("figure").querySelector("[data-tool=in]") !== null;
  }

  function changeRange(view, tool) {
    const [low, high] = view.shown.x;
    const half = (high - low) / 2;
    const hasPoint = view.row !== null && isShown(view, view.row) && readout.isConnected;
    const middle = hasPoint ? view.xs[view.row] : low + half;
    const ranges = {
      in: [middle - half / 2, middle + half / 2],
      out: [low - half, high + half],
      earlier: [low - half, high - half],
      later: [low + half, high + half],
      whole: view.whole.x,
    };
    zoomTo(view, ...ranges[tool]);
    if (hasPoint && isShown(view, view.row)) showPoint(view, view.row);
  }

  function enlarge(figure) {
    hidePoint();
    const copy = figure.cloneNode(true);
    for (const anchor of copy.querySelectorAll("a[id]")) anchor.remove();
    const button = copy.querySelector("[data-tool=enlarge]");
    button.dataset.tool = "close";
    button.textContent = "Close";
    const dialog = Object.assign(document.createElement("dialog"), { className: "enlarged" });
    dialog.ariaLabel = figure.querySelector("figcaption").textContent;
    dialog.append(copy);
    dialog.addEventListener("close", () => dialog.remove());
    document.body.append(dialog);
    const chart = copy.querySelector("[data-view]");
    if (chart) {
      const view = { ...findView(figure.querySelector("[data-view]")), chart };
      views.set(chart, view);
      thinStrokes(chart);
    }
    button.autofocus = true;
    dialog.showModal();
  }

  function stepToPoint(view, key) {
    const at = view.rows.indexOf(view.row);
    const last = view.rows.length - 1;
    const places = { ArrowLeft: at - 1, ArrowRight: at + 1, PageUp: at - 20, PageDown: at + 20, Home: 0, End: last };
    if (!(key in places) || last < 0) return false;
    const row = view.rows[Math.max(0, Math.min(places[key], last))];
    if (!isShown(view, row)) {
      const half = (view.shown.x[1] - view.shown.x[0]) / 2;
      zoomTo(view, view.xs[row] - half, view.xs[row] + half);
    }
    showPoint(view, row);
    return true;
  }

  function onChart(type, handle) {
    document.addEventListener(type, (event) => {
      const chart = event.target.closest?.(".chart[data-view]");
      if (chart) handle(findView(chart), event);
    });
  }

  onChart("pointerdown", (view, event) => {
    const pointer = locatePointer(view.chart, event);
    showNearestPoint(view, pointer);
    if (event.button === 0 && canZoom(view.chart)) {
      drag = { start: pointer.x, band: makeShape("rect", { class: "chosen", y: view.up[1], height: view.up[0] - view.up[1] }) };
      view.chart.setPointerCapture(event.pointerId);
    }
  });
  onChart("pointermove", (view, event) => {
    const pointer = locatePointer(view.chart, event);
    showNearestPoint(view, pointer);
    if (drag) {
      drag.band.setAttribute("x", Math.min(drag.start, pointer.x));
      drag.band.setAttribute("width", Math.abs(pointer.x - drag.start));
      view.chart.append(drag.band);
    }
  });
  for (const type of ["pointerup", "pointercancel"]) {
    onChart(type, (view, event) => {
      if (!drag) return;
      const ends = [drag.start, locatePointer(view.chart, event).x].sort((a, b) => a - b);
      drag.band.remove();
      drag = null;
      if (type === "pointerup" && ends[1] - ends[0] > 12) {
        zoomTo(view, ...ends.map((x) => rescale(x, view.across, view.shown.x)));
      }
    });
  }
  onChart("pointerout", (view, event) => {
    // A finger leaves as soon as it has tapped.
    if (event.pointerType !== "touch" && !view.chart.contains(event.relatedTarget)) hidePoint();
  });
  onChart("dblclick", (view) => {
    if (canZoom(view.chart)) changeRange(view, "whole");
  });
  onChart("focusin", (view) => {
    if (view.chart.contains(marker)) return;
    const row = [view.row, ...view.rows].find((each) => each !== null && isShown(view, each));
    if (row !== undefined) showPoint(view, row);
  });
  onChart("focusout", (view) => {
    if (view.chart.contains(marker)) hidePoint();
  });
  onChart("keydown", (view, event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const tool = { "+": "in", "=": "in", "-": "out", 0: "whole" }[event.key];
    if (tool && canZoom(view.chart)) changeRange(view, tool);
    else if (event.key === "Enter" && !view.chart.closest(".enlarged")) enlarge(view.chart.closest("figure"));
    else if (event.key === "Escape") return hidePoint();
    else if (!stepToPoint(view, event.key)) return;
    event.preventDefault();
  });

  document.addEventListener("click", (event) => {
    const tool = event.target.dataset?.tool;
    const figure = event.target.closest?.("figure");
    if (tool === "enlarge") enlarge(figure);
    else if (tool === "close" || event.target.matches?.(".enlarged")) event.target.closest("dialog").close();
    else if (tool) changeRange(findView(figure.querySelector("[data-view]")), tool);
  });

  document.documentElement.classList.add("live-figures");
})();
