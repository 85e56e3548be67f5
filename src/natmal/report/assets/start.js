const content = JSON.parse(document.getElementById("content").textContent);
const summaries = [content.scores && card("scores", "Scores", factList(content.scores)), curveCard(content.curves)];
const [confusion, examples] = content.errors ? errorCards(content.errors) : [];
const stack = (...cards) => element("div", { class: "stack" }, ...cards);

document.querySelector("main").replaceChildren(
  element("h1", {}, content.title),
  factList(content.facts),
  content.vectors
    ? vectorColumns(content.vectors, summaries)
    : stack(
        element("div", { class: "columns" }, stack(summaries[0], confusion, summaries[1]), examples),
        content.features && featureCard(content.features),
      ),
);
