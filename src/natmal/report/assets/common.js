"use strict";

// Children that are not nodes are appended as text, so nothing from a model or its data becomes markup.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}
const element = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const card = (id, title, ...children) => element("section", { id }, element("h2", {}, title), ...children);
const hint = (text) => element("p", { class: "hint" }, text);
const spaced = (name) => name.replaceAll("_", " ");
const shown = (value) => (typeof value === "number" ? value.toLocaleString("en", { maximumFractionDigits: 4 }) : `${value}`);

function factList(facts) {
  const item = ([name, value]) => element("div", {}, element("dt", {}, spaced(name)), element("dd", {}, shown(value)));
  return element("dl", { class: "facts" }, Object.entries(facts).map(item));
}

function rankedList(rows, choose, fullBar = 1) {
  const item = ([word, value]) =>
    element(
      "li",
      {},
      choose ? element("button", { lang: "ko", click: () => choose(word) }, word) : element("span", { lang: "ko" }, word),
      element("span", { class: "bar", style: `width: ${100 * Math.max(value / fullBar, 0)}%` }),
      element("span", { class: "number" }, value.toFixed(2)),
    );
  return element("ol", { class: "ranked" }, rows.map(item));
}

function chart(curves) {
  const [width, height, left, right, top, bottom] = [320, 150, 44, 10, 22, 20];
  const all = curves.flatMap(([, values]) => values);
  const [low, high] = [all.reduce((a, b) => Math.min(a, b)), all.reduce((a, b) => Math.max(a, b))];
  const epochs = curves[0][1].length;
  const x = (epoch) => left + (width - left - right) * (epochs > 1 ? epoch / (epochs - 1) : 0.5);
  const y = (value) => top + (height - top - bottom) * (high > low ? (high - value) / (high - low) : 0.5);
  const ticks = [...new Set([low, (low + high) / 2, high])].flatMap((value) => [
    shape("line", { x1: left, x2: width - right, y1: y(value), y2: y(value), stroke: "var(--line)" }),
    shape("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, value.toPrecision(3)),
  ]);
  const lines = curves.flatMap(([name, values], number) => {
    const colour = number ? "var(--second)" : "var(--accent)";
    const points = values.map((value, epoch) => `${x(epoch)},${y(value)}`).join(" ");
    const dot = (value, epoch) =>
      shape("circle", { cx: x(epoch), cy: y(value), r: 2.5, fill: colour }, shape("title", {}, shown(value)));
    return [
      shape("polyline", { points, fill: "none", stroke: colour, "stroke-width": 2 }),
      ...(epochs <= 60 ? values.map(dot) : []),
      shape("text", { x: left + 100 * number, y: 11, style: `fill: ${colour}` }, name === "loss" ? "training loss" : spaced(name)),
    ];
  });
  const ends = [
    shape("text", { x: x(0), y: height - 4 }, "epoch 1"),
    epochs > 1 && shape("text", { x: x(epochs - 1), y: height - 4, "text-anchor": "end" }, epochs),
  ];
  return shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Loss by epoch" }, ticks, lines, ends);
}

// Losses share an axis; an error rate has its own.
function curveCard(curves) {
  const groups = [true, false].map((loss) => Object.entries(curves).filter(([name]) => name.endsWith("loss") === loss));
  const charts = groups.filter((group) => group.length).map(chart);
  return charts.length > 0 && card("curves", "Learning", charts);
}
