// A display for each kind of answer. The fields that a result has decide which one it gets.

const FIRST_ROWS = 50;

// A column is [its name, the class of its cells]. A row has a value or a node for each column.
function table(columns, rows) {
  const head = columns.map(([name, kind]) => element("th", { scope: "col", class: kind }, name));
  const cell = (value, at) => element("td", { class: columns[at][1] }, value);
  const body = element("tbody");
  const more = paged(body, rows, (row) => element("tr", {}, row.map(cell)), FIRST_ROWS);
  return [element("table", { class: "answer" }, element("thead", {}, element("tr", {}, head)), body), more];
}

const measure = (share, text) => element("span", { class: "measure" }, bar(share), element("span", {}, text));
const percentage = (share) => measure(share, percent(share));
const score = (value) => measure(value, value.toFixed(2));
const folded = (title, ...children) => element("details", {}, element("summary", {}, title), children);
const usersValue = (value) => usersText(String(value ?? "–"));

function labelTable(heading, pairs) {
  const rows = pairs.map(([label, share]) => [usersValue(label), percentage(share)]);
  return table([[heading, "words"], ["Probability", "figure-cell"]], rows);
}

function givenLabels({ predicted, probability: shares }) {
  if (Array.isArray(predicted)) {
    if (!predicted.length) return element("p", {}, "No label is likely enough.");
    return labelTable("Label", predicted.map((label, at) => [label, shares[at]]).sort((a, b) => b[1] - a[1]));
  }
  if (predicted !== null) return labelTable("Label", [[predicted, shares]]);
  return element("p", {}, "No label is likely enough.", shares !== null && ` The likeliest has ${percent(shares)}.`);
}

function labelsView(result) {
  const { top, because } = result;
  const chip = (word) => element("span", { class: "chip" }, usersText(word));
  return [
    givenLabels(result),
    top && labelTable("Likeliest labels", top.map((each) => [each.label, each.probability])),
    because && hint(because.length ? "The words that count most, strongest first" : "No single word counts for much."),
    because && element("div", { class: "group" }, because.map(chip)),
  ];
}

function tagsView({ tokens, predicted, entities }) {
  const rows = tokens.map((token, at) => [usersText(token.trim() || "(space)"), usersText(predicted[at])]);
  const tags = table([["Word", "words"], ["Tag", "words"]], rows);
  if (!entities) return tags;
  const found = entities.map((each) => [usersText(each.text), usersText(each.type)]);
  return [
    found.length ? table([["Found", "words"], ["Type", "words"]], found) : element("p", {}, "Nothing was found."),
    folded("Every word's tag", tags),
  ];
}

function writingView({ predicted }) {
  if (!predicted.trim()) return element("p", {}, "The model wrote nothing.");
  return table([["The model wrote", "words"]], [[usersText(predicted)]]);
}

function topicView({ topic, topic_name: name, score: closeness }) {
  if (topic === null) return element("p", {}, "No topic fits this text.");
  const columns = [["Topic", "words"], ["Number", "figure-cell"], ["Closeness", "figure-cell"]];
  return table(columns, [[usersValue(name), topic, score(closeness)]]);
}

function neighboursView({ neighbours, parts, left_out: leftOut, in_vocabulary: isKnown }) {
  if (!neighbours) return element("p", {}, "The model knows neither this word nor any part of it.");
  const source = parts?.length ? usersText(parts.join(" + ")) : "its spelling";
  const rows = neighbours.map((each) => [usersText(each.word), score(each.cosine)]);
  return [
    !isKnown && hint("The model has not met this as one word, and went by ", source, "."),
    leftOut?.length > 0 && hint("It does not know ", usersText(leftOut.join(", ")), "."),
    table([["Similar word", "words"], ["Similarity", "figure-cell"]], rows),
  ];
}

function vectorView(numbers) {
  const largest = Math.max(...numbers.map(Math.abs));
  if (!largest) return element("p", {}, "The model knows none of these words, so the vector is all zeros.");
  const stroke = (number, at) => `M${at + 0.5} 0V${-number / largest}`;
  const picture = { class: "vector", viewBox: `0 -1 ${numbers.length} 2`, preserveAspectRatio: "none" };
  const rows = numbers.map((number, at) => [at + 1, number.toFixed(4)]);
  return [
    shape("svg", { ...picture, "aria-hidden": true }, shape("path", { d: numbers.map(stroke).join("") })),
    folded(`The vector's ${counted(numbers.length, "number")}`, table([["Position", ""], ["Value", "figure-cell"]], rows)),
  ];
}

function hitsView(hits) {
  if (!hits.length) return element("p", {}, "No text matches.");
  const kept = (hit) => hit.columns && factList(hit.columns);
  const rows = hits.map((hit) => [[usersText(hit.text), kept(hit)], percentage(hit.score)]);
  return table([["Matching text", "words"], ["Match", "figure-cell"]], rows);
}

function resultView(result) {
  if (Array.isArray(result)) return typeof result[0] === "number" ? vectorView(result) : hitsView(result);
  if ("in_vocabulary" in result) return neighboursView(result);
  if ("tokens" in result) return tagsView(result);
  if ("probability" in result) return labelsView(result);
  if ("topic" in result) return topicView(result);
  return typeof result.predicted === "string" ? writingView(result) : factList(result);
}

// An input is a text or a pair of texts, and has a card with its result.
function answerView(inputs, results) {
  function article([input, result]) {
    const texts = [input].flat().map((text) => element("h2", {}, usersText(text)));
    return element("section", { class: "result" }, texts, resultView(result));
  }
  const cards = stack();
  const more = paged(cards, inputs.map((input, at) => [input, results[at]]), article, FIRST_ROWS);
  return [cards, more];
}
