// The page for an index: a map of its texts by topic, and each topic's words and texts.

const FIRST_TEXTS = 10;
const FIRST_TOPICS = 30;
const KEYWORDS_IN_A_NAME = 3;

// Successive hues are a golden angle apart, so any number of topics stay as distinct as they can.
const topicColour = (number) => `oklch(${[0.62, 0.7, 0.56][number % 3]} 0.15 ${(255 + number * 137.5) % 360})`;

function topicName({ keywords, number }, count) {
  return keywords.slice(0, count).join(" · ") || `Topic ${number}`;
}

// Where a topic's texts lie thickest. Their mean may be an empty place between two groups.
function densestPlace(places) {
  const sample = places.slice(0, 300);
  const crowding = ([x, y]) =>
    sumOf(sample.map(([otherX, otherY]) => Math.exp(-Math.hypot(x - otherX, y - otherY) / 0.05)));
  const scores = sample.map(crowding);
  return sample[scores.indexOf(Math.max(...scores))];
}

function topicPage({ topics: { topics, texts, places, total } }) {
  texts.forEach((text, at) => (text.place = places[at]));
  for (const topic of topics) {
    topic.colour = topicColour(topic.number);
    topic.texts = [];
  }
  const byNumber = new Map(topics.map((topic) => [topic.number, topic]));
  for (const text of texts) byNumber.get(text.topic).texts.push(text);
  const mapped = topics.filter((topic) => topic.texts.length);
  const centres = mapped.map((topic) => densestPlace(topic.texts.map((text) => text.place)));
  let chosenTopic = null;
  let chosenText = null;
  let matches = null;

  function paint(painter, view) {
    const points = view.toPixels(places);
    const radius = clamp(Math.sqrt((painter.width * painter.height * view.zoom) / texts.length) / 5.5, 1.8, 5);
    const dots = [];
    texts.forEach((text, at) => {
      if (!painter.isInView(points[at])) return;
      const isLit = matches ? matches.has(text) : !chosenTopic || text.topic === chosenTopic.number;
      painter.dot(points[at], matches && isLit ? radius + 1.5 : radius, byNumber.get(text.topic).colour, {
        opacity: isLit ? 0.85 : 0.13,
      });
      dots.push({ ...points[at], value: { text } });
    });
    if (chosenText) {
      const [point] = view.toPixels([chosenText.place]);
      painter.dot(point, radius + 4, "--ink", { hollow: true });
      painter.dot(point, radius + 1, byNumber.get(chosenText.topic).colour);
      painter.keepClear(point, radius + 5);
      caption.classList.toggle("above", point.y > painter.height / 2);
    }
    const labelPoints = view.toPixels(centres);
    const order = [...mapped.keys()].sort((a, b) => (mapped[b] === chosenTopic) - (mapped[a] === chosenTopic));
    for (const at of order) {
      const topic = mapped[at];
      const isChosen = topic === chosenTopic;
      const colour = isChosen || !chosenTopic ? "--ink" : "--faint";
      const name = topicName(topic, painter.width > 500 ? 2 : 1);
      const needed = isChosen || mapped.length <= FIRST_TOPICS;
      painter.label(labelPoints[at], name, {
        value: { topic },
        colour,
        font: "bold 13px",
        needed,
        frame: topic.colour,
      });
    }
    return dots;
  }

  const swatch = (topic) => element("span", { class: "swatch", style: `background: ${topic.colour}` });

  function textItem({ text, row, topic }, withTopic = false) {
    const origin = withTopic && [
      swatch(byNumber.get(topic)),
      usersText(topicName(byNumber.get(topic), KEYWORDS_IN_A_NAME)),
    ];
    const place = element("span", { class: "place" }, `row ${row} (from 0)`);
    return element(
      "li",
      {},
      element("p", { class: "text", lang: "ko" }, text),
      element("p", { class: "verdict" }, origin, place),
    );
  }

  function textList(items, withTopic) {
    const list = element("ol", { class: "examples" });
    return [list, paged(list, items, (item) => textItem(item, withTopic), FIRST_TEXTS)];
  }

  function topicList() {
    const largest = Math.max(...topics.map((topic) => topic.size));
    function item(topic) {
      const name = button(
        { lang: "ko" },
        () => chooseTopic(topic),
        swatch(topic),
        topicName(topic, KEYWORDS_IN_A_NAME),
      );
      const size = element("span", { class: "number" }, formatted(topic.size));
      const more = [
        topic.keywords.slice(KEYWORDS_IN_A_NAME).join(", "),
        topic.typical.length > 0 && `“${topic.typical[0].text}”`,
      ];
      const lines = more.filter(Boolean).map((line) => element("p", { class: "hint", lang: "ko" }, line));
      return element("li", {}, name, bar(topic.size / largest, topic.colour), size, lines);
    }
    const list = element("ol", { class: "ranked topic-list" });
    return [list, paged(list, topics, item, FIRST_TOPICS)];
  }

  function topicDetail(topic) {
    const typicalRows = new Set(topic.typical.map(({ row }) => row));
    const others = topic.texts.filter(({ row }) => !typicalRows.has(row));
    return [
      button({ class: "link back" }, () => chooseTopic(null), "← All topics"),
      element(
        "h3",
        {},
        swatch(topic),
        `Topic ${topic.number}`,
        element("span", { class: "aside" }, `${counted(topic.size, "text")} · ${percent(topic.size / total)}`),
      ),
      element(
        "p",
        { class: "keywords", lang: "ko" },
        topic.keywords.map((word) => element("span", { class: "chip" }, word)),
      ),
      element("h3", {}, "Most typical"),
      textList(topic.typical, false),
      others.length > 0 && [element("h3", {}, "Others on the map"), textList(others, false)],
    ];
  }

  function update() {
    const wanted = filter.value.normalize().trim().toLowerCase();
    matches = wanted ? new Set(texts.filter(({ text }) => text.normalize().toLowerCase().includes(wanted))) : null;
    if (matches) {
      const summary = hint(
        `In ${formatted(matches.size)} of the ${counted(texts.length, "text")} on the map. `,
        element("code", {}, "natmal search"),
        " finds texts by meaning, among all.",
      );
      fill(panel, summary, textList([...matches], true));
    } else {
      fill(panel, chosenTopic ? topicDetail(chosenTopic) : topicList());
    }
    fill(caption, chosenText && textItem(chosenText, true));
    panel.scrollTop = 0;
    map.draw();
  }

  function chooseTopic(topic, text = null) {
    const wasInPanel = panel.contains(document.activeElement);
    chosenTopic = topic;
    chosenText = text;
    if (!text) filter.value = "";
    update();
    if (wasInPanel) panel.querySelector("button")?.focus({ preventScroll: true });
    if (!text) reveal(topicCard);
  }

  const chooseOnMap = ({ topic, text }) => chooseTopic(topic ?? byNumber.get(text.topic), text);
  const map = createMap("A map of the texts, coloured by topic", paint, chooseOnMap);
  const filter = textBox("Find texts that contain…", update);
  const panel = element("div", { class: "rows-scroll" });
  const caption = element("ol", { class: "examples caption", "aria-live": "polite" });
  map.node.querySelector(".map").append(caption);
  const title =
    texts.length < total
      ? `${formatted(texts.length)} of the ${formatted(total)} texts, chosen at random`
      : `The ${counted(total, "text")}`;
  const topicCard = card("topics", counted(topics.length, "topic"), filter, panel);
  update();
  const mapCard = card("map", title, map.node, hint("Pick a dot to read its text."));
  return element("div", { class: "with-map wide-panel" }, mapCard, topicCard);
}
