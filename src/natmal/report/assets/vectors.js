function wordSpace({ words, codes }) {
  const numbers = Float32Array.from(atob(codes), (byte) => (byte.charCodeAt(0) << 24) >> 24);
  const size = numbers.length / words.length;
  const vector = (row) => numbers.subarray(row * size, (row + 1) * size);
  const dot = (a, b) => a.reduce((sum, value, at) => sum + value * b[at], 0);
  const toUnit = (values) => {
    const length = Math.sqrt(dot(values, values)) || 1;
    values.forEach((value, at) => (values[at] = value / length));
    return values;
  };
  words.forEach((_, row) => toUnit(vector(row)));
  const rows = new Map(words.map((word, row) => [word, row]));
  return {
    rowOf: (word) => [word, word.normalize().trim(), word.normalize().trim().toLowerCase()].map((each) => rows.get(each)).find((row) => row >= 0),
    // terms are [row, weight]
    nearest(terms, count) {
      const sum = new Float32Array(size);
      for (const [row, weight] of terms) vector(row).forEach((value, at) => (sum[at] += weight * value));
      toUnit(sum);
      const cosines = words.map((_, row) => [row, dot(sum, vector(row))]);
      return cosines.filter(([row]) => terms.every(([asked]) => asked !== row)).sort((a, b) => b[1] - a[1]).slice(0, count);
    },
  };
}

function wordMap({ words, places }, choose) {
  const canvas = element("canvas", { role: "img", "aria-label": "A map of the frequent words" });
  const pen = canvas.getContext("2d");
  const view = { x: 0.5, y: 0.5, zoom: 1 };
  const pointers = new Map();
  let [chosen, labels, dragged] = [[], [], 0];
  const spans = () => [(canvas.clientWidth - 70) * view.zoom, (canvas.clientHeight - 40) * view.zoom];

  function draw() {
    const margin = 0.5 / view.zoom; // the map always fills the view
    [view.x, view.y] = [view.x, view.y].map((at) => Math.min(Math.max(at, margin), 1 - margin));
    const [width, height, style] = [canvas.clientWidth, canvas.clientHeight, getComputedStyle(canvas)];
    const [colour, [across, down]] = [(name) => style.getPropertyValue(name), spans()];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    const points = places.map(([x, y]) => [(x - view.x) * across + width / 2, (y - view.y) * down + height / 2]);
    pen.fillStyle = colour("--line");
    for (const [x, y] of points) pen.fillRect(x - 1.5, y - 1.5, 3, 3);
    [labels, pen.textAlign, pen.textBaseline] = [[], "center", "middle"];
    // A word is written if no chosen or more frequent one is in its way.
    for (const row of new Set([...chosen, ...places.keys()])) {
      const [[x, y], rank, word] = [points[row], chosen.indexOf(row), words[row].slice(0, 24)];
      if (x < 0 || x > width || y < 0 || y > height) continue;
      pen.font = `${rank < 0 ? "12px" : "bold 14px"} ${style.fontFamily}`;
      const half = pen.measureText(word).width / 2 + 3;
      if (labels.some((other) => Math.abs(other.y - y) < 16 && Math.abs(other.x - x) < other.half + half)) continue;
      labels.push({ row, x, y, half });
      pen.fillStyle = colour(rank === 0 ? "--second" : rank > 0 ? "--accent" : chosen.length ? "--faint" : "--ink");
      pen.fillText(word, x, y);
    }
    Object.assign(canvas.dataset, { zoom: view.zoom, labels: labels.length });
  }

  function move(x, y) {
    const [across, down] = spans();
    [view.x, view.y] = [view.x - x / across, view.y - y / down];
  }

  function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
    const [across, down, right, below] = [...spans(), x - canvas.clientWidth / 2, y - canvas.clientHeight / 2];
    const before = view.zoom;
    view.zoom = Math.min(Math.max(before * factor, 1), 200);
    view.x += (right / across) * (1 - before / view.zoom);
    view.y += (below / down) * (1 - before / view.zoom);
    draw();
  }

  const gap = () => Math.hypot(...[0, 1].map((axis) => [...pointers.values()][0][axis] - [...pointers.values()][1][axis]));
  filled(canvas, {
    wheel(event) {
      event.preventDefault();
      zoom(Math.exp(-event.deltaY / 400), event.offsetX, event.offsetY);
    },
    pointerdown(event) {
      pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
      canvas.setPointerCapture(event.pointerId);
      dragged = 0;
    },
    pointermove(event) {
      if (!pointers.has(event.pointerId)) return;
      const [[x, y], before] = [pointers.get(event.pointerId), pointers.size > 1 && gap()];
      pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
      dragged += Math.hypot(event.offsetX - x, event.offsetY - y);
      move((event.offsetX - x) / pointers.size, (event.offsetY - y) / pointers.size);
      zoom(before ? gap() / before : 1);
    },
    lostpointercapture: (event) => pointers.delete(event.pointerId),
    click(event) {
      const hit = labels.find(({ x, y, half }) => Math.abs(x - event.offsetX) < half && Math.abs(y - event.offsetY) < 8);
      if (hit && dragged < 5) choose(words[hit.row]);
    },
  }, []);
  new ResizeObserver(draw).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);

  const button = (label, text, click) => element("button", { "aria-label": label, title: label, click }, text);
  const buttons = [
    button("Zoom in", "+", () => zoom(1.6)),
    button("Zoom out", "−", () => zoom(1 / 1.6)),
    button("Show all", "⌂", () => zoom(0)),
  ];
  return {
    node: element("div", { class: "map" }, canvas, element("div", { class: "zoom" }, buttons)),
    show(rows) {
      chosen = rows.filter((row) => row < places.length);
      if (chosen.length) Object.assign(view, { x: places[chosen[0]][0], y: places[chosen[0]][1], zoom: Math.max(view.zoom, 1.6) });
      draw();
    },
  };
}

function vectorColumns(vectors, others) {
  const { words, places, total } = vectors;
  const [space, map] = [wordSpace(vectors), wordMap(vectors, choose)];
  const box = (label, input) => element("input", { "aria-label": label, placeholder: label, lang: "ko", input });
  const [query, neighbours, answers] = [box("A word", search), element("div"), element("div")];
  const terms = ["A", "B", "C"].map((label) => box(label, solve));

  function answer(place, asked, weights, count) {
    const rows = asked.map(space.rowOf);
    const unknown = asked.find((word, at) => word.trim() && rows[at] === undefined);
    if (rows.includes(undefined)) {
      const close = unknown ? words.filter((word) => word.includes(unknown.normalize().trim())).slice(0, 8) : [];
      const among = words.length < total ? `among the ${shown(words.length)} most frequent words` : "in the vocabulary";
      place.replaceChildren(unknown ? hint(`“${unknown}” is not ${among}.${close.length ? ` Try: ${close.join(", ")}` : ""}`) : "");
      return map.show([]);
    }
    const found = space.nearest(rows.map((row, at) => [row, weights[at]]), count);
    place.replaceChildren(rankedList(found.map(([row, cosine]) => [words[row], cosine]), choose));
    map.show([...(rows.length > 1 ? [] : rows), ...found.map(([row]) => row)]);
  }
  function search() {
    answer(neighbours, [query.value], [1], 10);
  }
  function solve() {
    answer(answers, terms.map((term) => term.value), [-1, 1, 1], 5);
  }
  function choose(word) {
    query.value = word;
    search();
  }

  return element(
    "div",
    { class: "columns with-map" },
    card("map", `The ${shown(places.length)} most frequent words`, map.node, hint("Scroll or pinch to zoom, drag to move, and click a word. Only nearness on this map has meaning.")),
    element(
      "div",
      { class: "stack" },
      card("search", "Nearest words", query, neighbours),
      card("analogy", "A is to B as C is to what?", element("div", { class: "row" }, terms[0], ":", terms[1], "=", terms[2], ": ?"), answers),
      others,
    ),
  );
}
