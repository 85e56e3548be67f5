// The page for word vectors: a map, nearest words and analogies.

const NEIGHBOURS = 10;
const ANALOGY_ANSWERS = 5;
const SUGGESTIONS = 6;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

function wordMap({ words, places }, space, choose) {
  let marked = [];
  const status = element("p", { class: "hint", "aria-live": "polite" });

  // A word that has no place of its own is put beside the nearest word that has.
  function placeOf({ row, vector }, number) {
    if (row < places.length) return { place: places[row], isEstimate: false };
    const [nearest] = space.nearest(vector ?? space.unitVector(row), 1, { among: places.length });
    const [x, y] = places[nearest.row];
    const angle = number * GOLDEN_ANGLE;
    const distance = 0.005 * Math.sqrt(number + 1);
    return { place: [x + distance * Math.cos(angle), y + distance * Math.sin(angle)], isEstimate: true };
  }

  function paint(painter, view) {
    const points = view.toPixels(places);
    for (const point of points) if (painter.isInView(point)) painter.dot(point, 1.6, "--dot");

    const markedPoints = view.toPixels(marked.map((word) => word.place));
    for (const point of markedPoints) painter.keepClear(point, 4);
    marked.forEach(({ text, isAsked, isEstimate }, at) => {
      const colour = isAsked ? "--second" : "--accent";
      painter.dot(markedPoints[at], isAsked ? 4.5 : 3, colour, { hollow: isEstimate });
      painter.label(markedPoints[at], text, { value: text, colour, font: `bold ${isAsked ? 16 : 14}px`, needed: true });
    });

    // Of words that would collide, the more frequent is written.
    const markedRows = new Set(marked.map((word) => word.row));
    const colour = marked.length ? "--faint" : "--ink";
    points.forEach((point, row) => {
      if (!markedRows.has(row)) painter.label(point, words[row], { value: words[row], colour, font: "12px" });
    });
  }

  const map = createMap("A map of the most frequent words", paint, choose);

  // Asked words are {text, row, vector}, and answers are rows.
  function show(asked, answers) {
    const all = [
      ...asked.map((word) => ({ ...word, isAsked: true })),
      ...answers.map((row) => ({ text: words[row], row })),
    ];
    marked = all.map((word, number) => ({ ...word, ...placeOf(word, number) }));
    const estimated = marked.filter((word) => word.isEstimate).map((word) => word.text);
    const explanation = "○ Not on this map, so shown beside the nearest word that is: ";
    fill(status, estimated.length > 0 && [explanation, usersText(estimated.join(", "))]);
    if (marked.length) map.view.fit(marked.map((word) => word.place));
    else map.draw();
  }

  const title = places.length > 1 ? `The ${formatted(places.length)} most frequent words` : "The most frequent word";
  return { node: card("map", title, map.node, status), show };
}

function vectorPage(content) {
  const { words, total } = content.vectors;
  const space = new WordSpace(content.vectors.codes, words.length);
  const vocabulary = new Vocabulary(content.vectors, space);
  const map = wordMap(content.vectors, space, chooseWord);
  const scope = words.length < total ? `among the page’s ${formatted(words.length)} words` : "in the vocabulary";

  function chips(label, choices, choose) {
    const chip = (word) => button({ class: "chip", lang: "ko" }, () => choose(word), word);
    return choices.length > 0 && element("p", { class: "hint suggestions" }, label, choices.map(chip));
  }

  // Says what stood in for a word that is not in the vocabulary, and offers others.
  function remarks(box, found, update) {
    if (found?.row !== undefined || !box.value.trim()) return null;
    const opening = ["“", usersText(box.value.trim()), `” is not ${scope}`];
    const used = found && [
      "; made from ",
      element("b", { lang: "ko" }, found.parts.map((row) => words[row]).join(" + ")),
    ];
    const unused = found?.leftOut.length > 0 && ["; no vector for ", usersText(found.leftOut.join(", "))];
    function choose(word) {
      box.value = word;
      update();
    }
    return [
      element("p", { class: "hint remark" }, opening, used, unused),
      chips("Try ", vocabulary.suggestions(box.value, SUGGESTIONS), choose),
    ];
  }

  // A form of one box for each weight, which lists the words nearest to the weighted sum.
  function query(labels, weights, count, whenEmpty) {
    const boxes = labels.map((label) => textBox(label, update));
    const result = element("div", { "aria-live": "polite" }, whenEmpty);
    function update() {
      const found = boxes.map((box) => (box.value.trim() ? vocabulary.lookUp(box.value) : null));
      const notes = boxes.map((box, at) => remarks(box, found[at], update));
      if (found.includes(null)) {
        fill(result, notes.some(Boolean) ? notes : whenEmpty);
        map.show([], []);
        return;
      }
      const sum = weightedSum(found.map(({ vector }, at) => [vector, weights[at]]));
      const nearest = space.nearest(sum, count, { except: found.map(({ row }) => row) });
      fill(
        result,
        notes,
        rankedList(
          nearest.map(({ row, cosine }) => [words[row], cosine]),
          { choose: chooseWord },
        ),
      );
      const asked = found.map((word, at) => ({ ...word, text: words[word.row] ?? boxes[at].value.trim() }));
      map.show(
        asked,
        nearest.map(({ row }) => row),
      );
    }
    return { boxes, result, update };
  }

  const examples = words
    .filter((word) => /^\p{L}{2,}$/u.test(word))
    .slice(0, 400)
    .filter((_, at) => at % 67 === 60);
  const search = query(["A word, as you would write it"], [1], NEIGHBOURS, chips("Try ", examples, chooseWord));
  const analogy = query(["A", "B", "C"], [-1, 1, 1], ANALOGY_ANSWERS, null);

  function chooseWord(word) {
    const wasInList = [search.result, analogy.result].some((result) => result.contains(document.activeElement));
    search.boxes[0].value = word;
    search.update();
    if (wasInList) {
      search.result.querySelector("button")?.focus({ preventScroll: true });
      reveal(searchCard);
    }
  }

  const limit =
    words.length < total &&
    element(
      "p",
      { class: "hint limit" },
      `This page searches the ${formatted(words.length)} most frequent of the model’s ${formatted(total)} words. `,
      element("code", {}, "natmal similar"),
      " searches them all, so it may list rarer ones.",
    );
  const searchCard = card("search", "Nearest words", search.boxes, search.result, limit);
  const [a, b, c] = analogy.boxes;
  const analogyRow = element("div", { class: "row" }, a, ":", b, "=", c, ": ?");
  const method = hint(
    "Numbers are cosines of rounded vectors, so close ties may swap. A word outside the vocabulary is cut into known ones. ",
    element("code", {}, "natmal similar"),
    " does that with the model’s tokenizer and n-grams, and may differ a little.",
  );
  return [
    content.scores && scoreCard(content.scores),
    element(
      "div",
      { class: "with-map" },
      searchCard,
      map.node,
      stack(
        card("analogy", "A is to B as C is to what?", analogyRow, analogy.result),
        curveCard(content.curves),
        method,
      ),
    ),
    tableCards(content.scores),
  ];
}
