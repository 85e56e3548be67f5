function errorCards({ names, matrix, mistakes, examples }) {
  const [title, list] = [element("span"), element("ol", { class: "examples" })];
  const back = element("button", { class: "hint", click: () => show(null) }, "← The most confident mistakes");
  const item = ({ pieces, truth, guess, chance }) =>
    element(
      "li",
      {},
      element("div", { lang: "ko" }, pieces.map((piece, at) => (at % 2 ? element("mark", {}, piece) : piece))),
      element("div", { class: "hint" }, `Labelled ${truth} · predicted ${guess} at ${(100 * chance).toFixed(1)}%`),
    );

  function show(pressed, heading = "The most confident mistakes", rows = mistakes) {
    for (const button of table.querySelectorAll("button")) button.setAttribute("aria-pressed", button === pressed);
    [title.textContent, back.hidden] = [heading, !pressed];
    list.replaceChildren(...(rows.length ? rows.map((row) => item(examples[row])) : [hint("There are none.")]));
  }

  function line(cells, truth) {
    const total = cells.reduce((sum, { count }) => sum + count, 0);
    const cell = ({ count, rows }, guess) => {
      const heading = `Labelled ${names[truth]}, predicted ${names[guess]}: the most confident of ${shown(count)}`;
      const share = 60 * Math.sqrt(count / (total || 1));
      const style = `background: color-mix(in srgb, var(${truth === guess ? "--accent" : "--second"}) ${share}%, transparent)`;
      const button = element("button", { style, title: heading, click: () => show(button, heading, rows) }, shown(count));
      button.disabled = !count;
      return element("td", {}, button);
    };
    return element("tr", {}, element("th", { scope: "row", title: names[truth] }, names[truth]), cells.map(cell));
  }

  const head = element("tr", {}, element("td"), names.map((name) => element("th", { scope: "col", title: name }, name)));
  const table = element("table", { lang: "ko" }, head, matrix.map(line));
  show(null);
  return [
    card("confusion", "Confusion", element("div", { class: "scroll" }, table), hint("Rows are the labels, and columns the predictions. Click a cell to see its rows.")),
    card("examples", title, hint("Marked words drove the prediction."), list, back),
  ];
}

function featureCard(features) {
  const most = Math.max(1, ...features.map(({ words }) => words[0][1]));
  const column = ({ label, words }) => element("div", {}, element("h3", { lang: "ko" }, `${label}`), rankedList(words, null, most));
  return card(
    "features",
    "The words that speak most for each label",
    element("div", { class: "labels" }, features.map(column)),
    hint(features.length ? "Each word on its own, with the label’s log odds." : "Give labelled data to see them, and the model’s mistakes."),
  );
}
