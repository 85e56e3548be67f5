// Finding a vector for a word as people write it, such as 재밌어요.
//
// The page has no morphological analyser. It cuts a word into the likeliest sequence of the vocabulary's words, and
// weighs those as natmal.vectors.lookup does.

const LONGEST_PIECE = 20;
const LONGEST_QUERY = 200;
// Costs are negative log probabilities.
const PIECE_COST = 2.5;
const SKIP_COST = 16;
const RESPELLING_COST = 8;
const FIRST_SYLLABLE = 0xac00;
const FINALS = 28; // with none

const isSyllable = (character) => character >= "가" && character <= "힣";

// Korean is cut anywhere, and other scripts only between a letter, a digit and a sign.
function canCut(before, after) {
  const both = (pattern) => pattern.test(before) && pattern.test(after);
  return !both(/(?!\p{Script=Hangul})[\p{L}\p{M}]/u) && !both(/\p{N}/u);
}

// The piece with each other final consonant: 재밋 may be 재밌, and 한 may be 하.
function withOtherFinals(piece) {
  if (!isSyllable(piece.at(-1))) return [];
  const code = piece.charCodeAt(piece.length - 1);
  const open = code - ((code - FIRST_SYLLABLE) % FINALS);
  return Array.from({ length: FINALS }, (_, final) => piece.slice(0, -1) + String.fromCharCode(open + final));
}

// The number of letters to add, remove or change.
function editDistance(first, second) {
  let previous = Array.from({ length: second.length + 1 }, (_, at) => at);
  for (let row = 0; row < first.length; row++) {
    const current = [row + 1];
    for (let at = 0; at < second.length; at++) {
      const changed = previous[at] + Number(first[row] !== second[at]);
      current.push(Math.min(changed, previous[at + 1] + 1, current[at] + 1));
    }
    previous = current;
  }
  return previous[second.length];
}

class Vocabulary {
  constructor({ words, weights, spellings }, space) {
    this.words = words;
    this.weights = weights;
    this.space = space;
    this.rows = new Map(words.map((word, row) => [word, row]));
    this.pieces = new Map(this.rows);
    for (const [spelling, row] of spellings) {
      if (row < (this.pieces.get(spelling) ?? Infinity)) this.pieces.set(spelling, row);
    }
  }

  // Words are in order of frequency, which by Zipf's law falls as 1 / rank.
  cost(row) {
    return PIECE_COST + Math.log(row + 10);
  }

  // The cheapest word that the text can stand for, as {row, cost}. Only a stem is respelled.
  match(text, isStem) {
    const exact = this.pieces.get(text);
    if (exact !== undefined) return { row: exact, cost: this.cost(exact) };
    if (!isStem) return null;
    const row = Math.min(...withOtherFinals(text).map((spelling) => this.pieces.get(spelling) ?? Infinity));
    return row === Infinity ? null : { row, cost: this.cost(row) + RESPELLING_COST };
  }

  // Viterbi's search. A piece is {text, row}, without a row where no word fits.
  cut(word) {
    const characters = [...word];
    const ends = characters.map((_, at) => at + 1);
    const cuts = [
      0,
      ...ends.filter((end) => end === characters.length || canCut(characters[end - 1], characters[end])),
    ];
    const best = [{ cost: 0, pieces: [] }];
    for (let end = 1; end < cuts.length; end++) {
      for (let start = Math.max(end - LONGEST_PIECE, 0); start < end; start++) {
        const text = characters.slice(cuts[start], cuts[end]).join("");
        const match = this.match(text, start === 0) ?? { cost: SKIP_COST * text.length };
        const cost = best[start].cost + match.cost;
        if (!best[end] || cost < best[end].cost)
          best[end] = { cost, pieces: [...best[start].pieces, { text, row: match.row }] };
      }
    }
    return best.at(-1).pieces;
  }

  // Gives {vector, row} for a word of the vocabulary, {vector, parts, leftOut} for a composed one, or null.
  lookUp(typed) {
    const text = typed.normalize().trim();
    const row = [typed, text, text.toLowerCase()].map((spelling) => this.rows.get(spelling)).find((row) => row >= 0);
    if (row !== undefined) return { vector: this.space.unitVector(row), row };
    if (text.length > LONGEST_QUERY) return null;

    const words = text.split(/\s+/).map((word) => (this.pieces.has(word) ? word : word.toLowerCase()));
    const pieces = words.flatMap((word) => this.cut(word));
    const parts = pieces.filter((piece) => piece.row !== undefined).map((piece) => piece.row);
    const isOneWord = words.length === 1;
    if (!parts.length) return null;
    // A word is chiefly its stem. What follows counts less, and a common ending hardly at all.
    const weightInWord = (row, at) => (at === 0 ? 1 : this.weights[row] / (at + 1));
    const weightOf = isOneWord ? weightInWord : (row) => this.weights[row];
    const vector = weightedSum(parts.map((row, at) => [this.space.unitVector(row), weightOf(row, at)]));
    const leftOut = pieces.filter((piece) => piece.row === undefined).map((piece) => piece.text);
    return { vector: toUnit(vector), parts, leftOut };
  }

  // Words that hold the text, and then words that are spelled almost like it, compared by their jamo.
  suggestions(typed, count) {
    const text = typed.normalize().trim().toLowerCase();
    if (text.length > LONGEST_PIECE) return [];
    const letters = text.normalize("NFD");
    const allowed = Math.min(Math.floor(letters.length / 4), 2);
    const holding = [];
    const close = [];
    for (const word of this.words) {
      const folded = word.toLowerCase();
      if (folded.includes(text)) holding.push(word);
      else if (
        close.length < count &&
        Math.abs(word.length - text.length) <= 1 &&
        [...text].some((each) => folded.includes(each))
      ) {
        if (editDistance(letters, folded.normalize("NFD")) <= allowed) close.push(word);
      }
      if (holding.length === count) break;
    }
    return [...holding, ...close].slice(0, count);
  }
}
