// Reads the page's content, and shows it.

function pageFor(content) {
  if (content.vectors) return vectorPage(content);
  if (content.topics) return topicPage(content);
  return taskPage(content);
}

function start() {
  const content = JSON.parse(document.getElementById("content").textContent);
  const heading = element("h1", {}, content.title, element("span", { class: "aside" }, content.kind));
  fill(document.querySelector("main"), element("header", {}, heading, factList(content.facts)), pageFor(content));
}

start();
