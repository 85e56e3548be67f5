"use strict";

const byId = (id) => document.getElementById(id);
const SHOWN_NUMBERS = 8; // of a vector
let route; // the chosen one: its path, its field of inputs and its options' schemas

// Strings become text nodes, so nothing that a user or a model wrote is ever read as HTML.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function call(path, body) {
  const headers = { "Content-Type": "application/json" };
  const token = byId("token").value.trim();
  if (token) headers.Authorization = `Bearer ${token}`;
  const request = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const response = await fetch(`.${path}`, request); // relative, for a server behind a proxy's prefix
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

async function showingErrors(action) {
  byId("error").textContent = "";
  try {
    await action();
  } catch (error) {
    byId("error").textContent = error.message;
  }
}

function optionControl(name, schema) {
  const { type, minimum, maximum, description } = schema.anyOf?.find((each) => each.type !== "null") ?? schema;
  const input = element("input", { name });
  if (type === "boolean") {
    input.type = "checkbox";
    return element("label", { title: description }, input, ` ${name}`);
  }
  const step = type === "integer" ? 1 : "any";
  Object.assign(input, { type: "number", min: minimum, max: maximum, step, placeholder: schema.default ?? "" });
  return element("label", { title: description }, `${name} `, input);
}

function choose(path, operation) {
  const schema = operation.requestBody.content["application/json"].schema;
  const [field] = schema.required;
  const { [field]: inputs, ...options } = schema.properties;
  route = { path, field };
  const captions = inputs.items.type === "array" ? ["First texts", "Second texts"] : [field[0].toUpperCase() + field.slice(1)];
  const box = (caption) => element("label", {}, `${caption}, one on each line`, element("textarea", { rows: 4, required: true }));
  byId("inputs").replaceChildren(...captions.map(box));
  byId("options").replaceChildren(...Object.entries(options).map(([name, each]) => optionControl(name, each)));
  byId("summary").textContent = operation.summary;
  byId("answer").hidden = true;
  for (const button of byId("routes").children) button.ariaPressed = button.textContent === path;
}

async function open() {
  const description = await call("/openapi.json");
  document.title = document.querySelector("h1").textContent = description.info.title;
  const posts = Object.entries(description.paths).filter(([, methods]) => methods.post);
  const tab = ([path, { post }]) => element("button", { type: "button", onclick: () => choose(path, post) }, path);
  byId("routes").replaceChildren(...posts.map(tab));
  byId("routes").hidden = posts.length === 1;
  choose(posts[0][0], posts[0][1].post);
  byId("unlock").hidden = true;
  byId("ask").hidden = false;
}

function requestBody() {
  const lines = (box) => box.value.split("\n").filter((line) => line.trim());
  const [first, second] = [...byId("inputs").querySelectorAll("textarea")].map(lines);
  if (second && second.length !== first.length) throw new Error("Give as many second texts as first texts");
  const body = { [route.field]: second ? first.map((text, row) => [text, second[row]]) : first };
  for (const input of byId("options").querySelectorAll("input")) {
    if (input.checked) body[input.name] = true;
    else if (input.type === "number" && input.value) body[input.name] = input.valueAsNumber;
  }
  return body;
}

const isRecord = (value) => value !== null && typeof value === "object" && !Array.isArray(value);

function asText(value) {
  if (value === null || value.length === 0) return "–";
  if (typeof value === "number") return String(Number(value.toFixed(4)));
  if (isRecord(value)) return Object.entries(value).map(([name, each]) => `${name}: ${asText(each)}`).join(", ");
  if (!Array.isArray(value)) return String(value);
  const isVector = value.length > SHOWN_NUMBERS && value.some((each) => typeof each === "number" && each % 1);
  if (isVector) return `${asText(value.slice(0, SHOWN_NUMBERS))}, … (${value.length} numbers)`;
  return value.map(asText).join(", ");
}

function view(value) {
  if (isRecord(value)) {
    const entry = ([name, each]) => [element("dt", {}, name), element("dd", {}, view(each))];
    return element("dl", {}, ...Object.entries(value).flatMap(entry));
  }
  if (Array.isArray(value) && isRecord(value[0])) {
    const row = (record) => element("tr", {}, ...Object.values(record).map((cell) => element("td", {}, asText(cell))));
    return element("table", {}, ...value.map(row));
  }
  return asText(value);
}

async function ask() {
  byId("answer").hidden = true;
  const { path, field } = route;
  const body = requestBody();
  const answer = await call(path, body);
  const [results] = Object.values(answer);
  const article = (input, row) => element("article", {}, element("h2", {}, [input].flat().join(" / ")), view(results[row]));
  byId("results").replaceChildren(...body[field].map(article));
  byId("exchange").textContent = `POST ${path}\n${JSON.stringify(body)}\n\n${JSON.stringify(answer)}`;
  byId("answer").hidden = false;
}

byId("unlock").onsubmit = (event) => {
  event.preventDefault();
  showingErrors(open);
};
byId("ask").onsubmit = async (event) => {
  event.preventDefault();
  byId("send").disabled = true;
  await showingErrors(ask);
  byId("send").disabled = false;
};
if (byId("unlock").hidden) showingErrors(open);
