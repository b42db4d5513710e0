// Draws each [data-chart]. A gap is unknown, and a dashed stretch is a lower bound.
import { formatMoment, locale } from "./times.js";

const COLOURS = ["#2f7de1", "#12a478", "#d9820b", "#a855d6", "#e0527a", "#1aa3b8", "#7a9a1c", "#8a7563"];
const HEIGHT = 190;
const SHORTEST_SECONDS = 60;
const plots = new Map();
const short = new Intl.NumberFormat(locale, { notation: "compact", maximumSignificantDigits: 3 });
const full = new Intl.NumberFormat(locale, { maximumFractionDigits: 1 });
const resizer = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) plots.get(target)?.setSize({ width: contentRect.width, height: HEIGHT });
});

function columns(line) {
  const whole = line.values.map((value, i) => (line.complete[i] ? value : null));
  const isPartial = (i) => line.values[i] != null && !line.complete[i];
  const partial = line.values.map((value, i) => (isPartial(i - 1) || isPartial(i) || isPartial(i + 1) ? value : null));
  return [line.times, whole, partial];
}

// The reading under the cursor, or the latest. Lines of different clusters are not read at the same moments.
function reading(element, lineIndex, time) {
  const line = element.chart.lines[lineIndex];
  const at = time == null ? line.times.length - 1 : line.times.findLastIndex((sampled) => sampled <= time);
  if (line.values[at] == null) return element.dataset.unknown;
  return (line.complete[at] ? "" : "≥ ") + full.format(line.values[at]);
}

function tickLabels(plot, ticks, axis, space, step) {
  const parts = step >= 86400 ? { month: "short", day: "numeric" } : { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  if (step < 60) parts.second = "2-digit";
  return ticks.map((tick) => new Date(tick * 1000).toLocaleString(locale, parts));
}

function options(element) {
  const style = getComputedStyle(element);
  const lines = element.chart.lines;
  const grid = { stroke: style.getPropertyValue("--chart-grid"), width: 1 };
  const axis = { stroke: style.getPropertyValue("--chart-text"), grid, ticks: { show: false }, font: `11px ${style.fontFamily}` };
  const timeAt = (plot, index) => (index == null ? null : plot.data[0][index]);
  const series = lines.flatMap((line, i) => {
    const stroke = COLOURS[i % COLOURS.length];
    const value = (plot, _, __, index) => reading(element, i, timeAt(plot, index));
    const points = { show: (plot) => plot.data[0].length < 4, size: 5, fill: stroke };
    return [
      { label: line.label, stroke, width: 2, fill: lines.length < 3 ? `${stroke}14` : undefined, value, points },
      { label: line.label, stroke, width: 2, dash: [4, 4], class: "chart-partial", points },
    ];
  });
  const time = (plot, _, __, index) => formatMoment(1000 * (timeAt(plot, index) ?? plot.data[0]?.at(-1) ?? 0));
  return {
    width: element.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight),
    height: HEIGHT,
    padding: [10, 24, 0, 0],
    cursor: { y: false, drag: { x: false } },
    scales: {
      x: { range: (_, first) => [Math.min(first, element.chart.until - SHORTEST_SECONDS), element.chart.until] },
      y: { range: (_, __, most) => [0, most > 0 ? most * 1.1 : 1] },
    },
    axes: [
      { ...axis, space: 80, size: 28, grid: { show: false }, values: tickLabels },
      { ...axis, size: 48, values: (_, ticks) => ticks.map(short.format) },
    ],
    series: [{ label: element.dataset.time, value: time }, ...series],
    hooks: { setSeries: [(plot, i, { show }) => i % 2 && show !== undefined && plot.setSeries(i + 1, { show })] },
  };
}

function discard(element) {
  plots.get(element)?.destroy();
  plots.delete(element);
  resizer.unobserve(element);
}

export function drawCharts({ anew = false } = {}) {
  for (const element of [...plots.keys()]) if (anew || !element.isConnected) discard(element);
  for (const element of document.querySelectorAll("[data-chart]")) {
    const labels = (chart) => JSON.stringify(chart?.lines.map((line) => line.label));
    const chart = JSON.parse(element.dataset.chart);
    const empty = !chart.lines.some((line) => line.values.some((value) => value != null));
    if (empty || labels(chart) !== labels(element.chart)) discard(element);
    element.chart = chart;
    if (empty) continue;
    const data = uPlot.join(chart.lines.map(columns));
    if (plots.has(element)) {
      plots.get(element).setData(data);
    } else {
      plots.set(element, new uPlot(options(element), data, element));
      resizer.observe(element);
    }
  }
}
