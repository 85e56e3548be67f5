// A model's scores: large figures, and tables.

const COUNTS = ["rows", "sentences", "tokens", "texts", "total", "count"];
const LEADING_SCORES = ["entity_f1", "quadratic_kappa", "micro_f1", "chrf"];
const SHARE = /accuracy|coverage|baseline|precision|recall|f1|calibration|exact/;
const MEANINGS = {
  majority_baseline: "always giving the commonest label",
  macro_f1: "every label counts alike",
  micro_f1: "every decision counts alike",
  calibration_error: "gap between confidence and accuracy",
  quadratic_kappa: "0 is chance, and 1 is perfect",
};
const TABLE_TITLES = {
  min_probability: "If unsure rows are left unanswered",
  entities: "Each type of entity",
  tags: "Each tag",
  sections: "Each section",
};

const scoreName = (name) => spaced(name).replace("f1", "F1");

function scoreText(name, value) {
  return typeof value === "number" && SHARE.test(name) ? percent(value) : formatted(value);
}

function scoreCard({ heading, figures, interval }) {
  const entries = Object.entries(figures);
  const isScore = ([name, value]) => typeof value === "number" && !COUNTS.includes(name);
  const leads = ([name]) => Number(LEADING_SCORES.includes(name));
  const scores = entries.filter(isScore).sort((a, b) => leads(b) - leads(a));
  let accuracyRemark = interval && `95% interval ${interval.map(percent).join(" to ")}`;
  if ("micro_f1" in figures) accuracyRemark = "rows with exactly the right labels";

  function tile([name, value]) {
    const meaning = name === "accuracy" ? accuracyRemark : MEANINGS[name];
    return element(
      "div",
      { "data-score": name },
      element("dt", {}, scoreName(name)),
      element("dd", { class: "figure" }, scoreText(name, value)),
      meaning && element("dd", { class: "hint" }, meaning),
    );
  }

  const details = entries
    .filter((entry) => !isScore(entry) && entry[1] !== null)
    .map(([name, value]) => (typeof value === "number" ? `${formatted(value)} ${spaced(name)}` : value));
  const title = [heading, element("span", { class: "aside" }, details.join(" · "))];
  return card("scores", title, element("dl", { class: "tiles" }, scores.map(tile)));
}

// A table that is sorted by a click on a heading. A column is {name, value(row), cell(row)}.
function sortableTable(columns, rows, firstCount = 20) {
  const body = element("tbody");
  const foot = element("div");
  const headings = columns.map((column, at) =>
    element("th", { scope: "col" }, element("button", { type: "button", click: () => sortBy(at) }, column.name)),
  );

  function line(row) {
    const [first, ...rest] = columns.map((column) => column.cell(row));
    return element(
      "tr",
      {},
      element("th", { scope: "row", lang: "ko" }, first),
      rest.map((cell) => element("td", {}, cell)),
    );
  }

  function sortBy(at) {
    const ascending = headings[at].getAttribute("aria-sort") !== "ascending";
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[at].setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const { value } = columns[at];
    const compare = (a, b) => (typeof a === "string" ? a.localeCompare(b, "ko", { numeric: true }) : a - b);
    show([...rows].sort((a, b) => compare(value(a), value(b)) * (ascending ? 1 : -1)));
  }

  function show(ordered) {
    fill(foot, paged(body, ordered, line, firstCount));
  }

  show(rows);
  const table = element("table", { class: "figures" }, element("thead", {}, element("tr", {}, headings)), body);
  return [element("div", { class: "scroll" }, table), foot];
}

function tableCard({ name, columns, rows }) {
  const column = (heading, at) => ({
    name: scoreName(heading),
    value: (row) => row[at],
    cell: (row) => (at === 0 ? row[at] : scoreText(heading, row[at])),
  });
  return card(`table-${name}`, TABLE_TITLES[name] ?? spaced(name), sortableTable([name, ...columns].map(column), rows));
}

const tableCards = (scores) => (scores?.tables ?? []).map(tableCard);
