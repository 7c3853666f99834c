// Columns over time, each a stack of series.

import { h } from "./dom.js";
import { card, folded, table } from "./parts.js";

/** @typedef {{ name: string, tone: string, values: number[], total?: string, href?: string }} Series */

/**
 * The least round number that is at least this, and that halves evenly.
 * @param {number} highest
 */
function ceiling(highest) {
  const unit = 10 ** Math.floor(Math.log10(highest || 1));
  return ([2, 4, 6, 8, 10].find((times) => times * unit >= highest) ?? 10) * unit;
}

/**
 * @param {string} title
 * @param {object} chart
 * @param {string[]} chart.labels Those of the periods.
 * @param {Series[]} chart.series
 * @param {(value: number) => string} chart.format
 * @param {boolean} [chart.nested] Each series includes the one before, as percentiles do.
 * @param {Child} [note]
 */
export function chart(title, { labels, series, format, nested }, note) {
  const heights = labels.map((_, at) =>
    series.map(({ values }, index) => (values[at] ?? 0) - ((nested && series[index - 1]?.values[at]) || 0)),
  );
  const top = ceiling(Math.max(...heights.map((stack) => stack.reduce((sum, height) => sum + height, 0))));
  const columns = labels.map((label, at) => {
    const lines = series.filter(({ values }) => values[at]).map(({ name, values }) => `${name}: ${format(values[at] ?? 0)}`);
    const bars = series.map(({ tone }, index) => {
      const bar = h("span", `bar ${tone}`);
      bar.style.height = `${(100 * (heights[at]?.[index] ?? 0)) / top}%`;
      return bar;
    });
    return h("div", { class: "column", title: [label, ...lines].join("\n") }, bars);
  });
  const plot = h(
    "div",
    { class: "plot", role: "img", "aria-label": `${title} over time. The figures follow as a table.` },
    h("div", "y-axis", [top, top / 2, 0].map((value) => h("span", {}, format(value)))),
    h("div", "columns", columns),
    h("div", "x-axis", [0, labels.length >> 1, -1].map((at) => h("span", {}, labels.at(at)))),
  );
  const keys = series.map(({ name, tone, total, href }) =>
    h("li", tone, h("span", "swatch"), href ? h("a", { href }, name) : name, h("span", "muted", total)),
  );
  const rows = labels.map((label, at) => [label, ...series.map(({ values }) => format(values[at] ?? 0))]);
  const figures = table(title, ["From", ...series.map(({ name }) => `>${name}`)], rows);
  const element = card(title, plot, h("ul", "legend", keys), note, folded("Show as a table", figures));
  element.classList.add("chart");
  return element;
}
