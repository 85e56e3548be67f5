// The row that is being labelled, and the keys.

// Keys are known by their places, which stay the same when a Korean input method turns q into ㅂ.
const KEYS = [..."1234567890QWERTYUIOPASDFGHJKLZXCVBNM"];
const REFRESH_MILLISECONDS = 1500;
const REASONS = {
  random: "A random row, which keeps the score honest. No label is suggested.",
  unsure: "The model is unsure of this row.",
  rare: "This may be of a class that has few examples.",
  chosen: "From your search.",
  disputed: "The model disputes this label. Choose the right one.",
};

const byId = (id) => document.getElementById(id);
let state = null; // the server's last word
let current = null; // the row that is shown
let ticked = new Set(); // its labels so far, when it may have several
let takesSeveral = false;
let found = null; // the search's rows that are still to label
let isSending = false;
let stepsSent = 0;
let undoable = []; // the numbers of this tab's steps, after that of the last step before it was opened
const lastShown = {};

// Whether a part of the page must be made again, which would take the focus from it.
function hasChanged(part, value) {
  const [before, now] = [lastShown[part], JSON.stringify(value)];
  lastShown[part] = now;
  return before !== now;
}

function focusRow() {
  byId("row").focus({ preventScroll: true });
  reveal(byId("row"));
}

// Gives whether it went well.
async function reportingProblems(action) {
  try {
    await action();
    byId("failure").textContent = "";
    return true;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    byId("failure").textContent = error.message;
    reveal(byId("failure"));
    return false;
  }
}

async function whileWorking(message, action) {
  if (byId("work").textContent) return;
  byId("work").textContent = message;
  await reportingProblems(action);
  byId("work").textContent = "";
}

// Showing

function open(card) {
  if (card?.text !== current?.text) {
    ticked = new Set(card?.labels);
    byId("text").scrollTop = 0;
  }
  current = card;
  showRow();
}

const textsOf = (card) => [card.shown].flat(); // one, or a pair

function reasonFor({ picked, suggested }) {
  return picked === "unsure" && !suggested.length ? "The model has no label to suggest yet." : REASONS[picked];
}

function choice([name], at) {
  const isSuggested = current.suggested.includes(name);
  const attributes = { class: isSuggested ? "suggested" : "", "aria-pressed": ticked.has(name) };
  // Not button(), which would take two quick taps on two rows for a double click.
  const click = () => choose(name);
  const note = isSuggested && element("span", { class: "aside" }, "suggested");
  return element("button", { type: "button", ...attributes, click }, KEYS[at] && element("kbd", {}, KEYS[at]), usersText(name), note);
}

function showRow() {
  const names = state.classes.map(([name]) => name);
  ticked = new Set([...ticked].filter((name) => names.includes(name)));
  if (hasChanged("row", [current, names, [...ticked]])) {
    byId("reason").textContent = current ? reasonFor(current) : "";
    fill(byId("text"), current ? textsOf(current).map((text) => element("p", {}, text)) : "Every row is labelled or skipped.");
    fill(byId("choices"), current && state.classes.map(choice));
  }
  byId("confirm").disabled = !accepted().length;
  byId("skip").disabled = byId("none").disabled = !current;
  byId("none").hidden = !takesSeveral;
  byId("undo").disabled = !state.can_undo;
  byId("several").setAttribute("aria-pressed", takesSeveral);
}

function textList(cards, note = () => null) {
  function item(card) {
    const choose = () => (open(card), focusRow());
    return button({}, choose, usersText(textsOf(card).join(" / ").slice(0, 200)), note(card));
  }
  return element("div", { class: "texts" }, cards.map(item));
}

function showDisputes({ disputes }) {
  if (!hasChanged("disputes", disputes)) return;
  const note = ({ labels, suggested }) => hint(usersText(`${labels.join(", ")} → ${suggested.join(", ") || "none"}?`));
  const heading = element("h2", {}, "Disputed labels", element("span", { class: "aside" }, disputes.length), " ", element("kbd", {}, "."));
  fill(byId("disputes"), heading, disputes.length ? textList(disputes, note) : hint("The model disputes none of your labels."));
}

function showFound() {
  fill(byId("found"), found && [hint(`${counted(found.length, "row")} to label. Esc ends the search.`), textList(found)]);
}

// The row stays as it is: only the user moves it on.
function show(newState) {
  if (!state) [takesSeveral, undoable] = [newState.several, [newState.version]];
  state = newState;
  const skipped = state.skipped ? `, ${formatted(state.skipped)} skipped` : "";
  byId("progress").textContent = `${formatted(state.labelled)} of ${counted(state.rows, "text")} labelled${skipped}`;
  byId("page").hidden = false;
  byId("row").hidden = !state.classes.length;
  open(current ?? state.next);
  showScore(state);
  showClasses(state);
  showDisputes(state);
}

// Steps

// The page moves on only once the step is on disk. Until then keys do nothing, so none labels a row that was not seen.
async function takeStep(step, description) {
  if (isSending) return false;
  isSending = true;
  stepsSent += 1;
  try {
    return await reportingProblems(async () => {
      const answer = await call("/step", step);
      if (step.step !== "undo") undoable.push(answer.version);
      else if (undoable.length > 1) undoable.pop();
      if (answer.undone) current = answer.undone;
      else if (step.step === "label") current = following(answer, step.text);
      else if (step.step === "add") current = null;
      if (answer.undone || step.step === "label") ticked = new Set(current?.labels);
      byId("text").scrollTop = 0;
      byId("last").textContent = description;
      show(answer);
    });
  } finally {
    isSending = false;
  }
}

// A search's rows come one after another, and so do the disputed ones.
function following({ disputes, next }, labelledText) {
  found &&= found.filter((card) => card.text !== labelledText);
  if (!found?.length) found = null;
  showFound();
  return (current?.picked === "disputed" ? disputes[0] : found?.[0]) ?? next;
}

// With null, the row is skipped.
function give(labels) {
  if (!current) return;
  const picked = current.picked === "disputed" ? "chosen" : current.picked;
  const description = `${labels ? labels.join(", ") || "No label" : "Skipped"}: ${current.text.slice(0, 100)}`;
  takeStep({ step: "label", text: current.text, labels, picked }, description);
}

function choose(name, addsToOthers = takesSeveral) {
  if (!current) return;
  byId("row").focus({ preventScroll: true });
  if (!addsToOthers) return give([name]);
  if (!ticked.delete(name)) ticked.add(name);
  showRow();
}

const accepted = () => (ticked.size ? [...ticked] : (current?.suggested ?? []));

const ACTIONS = {
  confirm: () => accepted().length && give(accepted()),
  none: () => takesSeveral && give([]),
  skip: () => give(null),
  undo: () => takeStep({ step: "undo", up_to: undoable.at(-1) }, "Undone"),
  several() {
    takesSeveral = !takesSeveral;
    showRow();
  },
  disputes: () => state.disputes.length && open(state.disputes[0]),
  search: () => document.querySelector("#search input").select(),
  leave() {
    const wasAside = ["chosen", "disputed"].includes(current?.picked);
    found = null;
    showFound();
    if (wasAside) open(state.next);
    focusRow();
  },
};
const ACTION_KEYS = { Enter: "confirm", Minus: "none", Space: "skip", Backspace: "undo", Comma: "several", Period: "disputes", Slash: "search" };

function onKey(event) {
  const code = event.code.replace(/^(Key|Digit|Numpad)/, "");
  if (!state || event.ctrlKey || event.metaKey || event.altKey) return;
  if (code === "Escape" && !event.isComposing) return ACTIONS.leave();
  const pressesButton = event.target.matches("button") && ["Enter", "Space"].includes(code);
  if (event.target.matches("input") || pressesButton || byId("row").hidden) return;
  const [name] = state.classes[KEYS.indexOf(code)] ?? [];
  if (name === undefined && !(code in ACTION_KEYS)) return;
  event.preventDefault();
  if (event.repeat) return;
  if (name === undefined) ACTIONS[ACTION_KEYS[code]]();
  else choose(name, takesSeveral || event.shiftKey);
}

// Training and other tabs change the state too. An answer that a step has overtaken is out of date.
async function refresh() {
  const stepsBefore = stepsSent;
  const newState = await call("/state", {});
  if (!isSending && stepsSent === stepsBefore) show(newState);
}

// If the server has gone, the next step says so.
async function refreshIfVisible() {
  if (!document.hidden) await refresh().catch((error) => error instanceof Problem || reportError(error));
}

async function keepFresh() {
  await refreshIfVisible();
  setTimeout(keepFresh, REFRESH_MILLISECONDS);
}

document.addEventListener("keydown", onKey);
// A box keeps the caret after it has lost the focus, and an input method would go on typing there.
byId("row").addEventListener("focus", () => getSelection().removeAllRanges());
document.addEventListener("visibilitychange", refreshIfVisible);
for (const id of ["confirm", "none", "skip", "undo", "several"]) {
  byId(id).addEventListener("click", (event) => {
    ACTIONS[id]();
    if (event.detail) byId("row").focus({ preventScroll: true }); // or Enter would press this button again
  });
}
document.querySelector("#search form").addEventListener("submit", (event) => {
  event.preventDefault();
  reportingProblems(async () => {
    found = await call("/search", { query: event.target.querySelector("input").value });
    showFound();
    if (found.length) (open(found[0]), focusRow());
  });
});
byId("save").addEventListener("click", () => {
  byId("written").textContent = "";
  focusRow();
  whileWorking("Training and writing. You can go on labelling.", async () => {
    byId("written").textContent = `Wrote ${(await call("/save", {})).join(" and ")}`;
  });
});
reportingProblems(refresh).then(() => {
  if (state && !state.classes.length) document.querySelector("#classes input").focus();
  setTimeout(keepFresh, REFRESH_MILLISECONDS);
});
