// Word vectors, and the search for the nearest.

function toUnit(vector) {
  const length = Math.hypot(...vector) || 1;
  return vector.map((value) => value / length);
}

// Terms are [vector, weight].
function weightedSum(terms) {
  const sum = new Float32Array(terms[0][0].length);
  for (const [vector, weight] of terms) vector.forEach((value, at) => (sum[at] += weight * value));
  return sum;
}

class WordSpace {
  constructor(base64, count) {
    const bytes = atob(base64);
    this.codes = new Int8Array(bytes.length);
    for (let at = 0; at < bytes.length; at++) this.codes[at] = bytes.charCodeAt(at);
    this.count = count;
    this.size = bytes.length / count;
    this.lengths = new Float32Array(count).map((_, row) => Math.sqrt(this.dot(this.codesOf(row), row)) || 1);
  }

  codesOf(row) {
    return this.codes.subarray(row * this.size, (row + 1) * this.size);
  }

  dot(vector, row) {
    const { codes, size } = this;
    let sum = 0;
    for (let at = 0; at < size; at++) sum += vector[at] * codes[row * size + at];
    return sum;
  }

  unitVector(row) {
    return toUnit(Float32Array.from(this.codesOf(row)));
  }

  // The nearest of the first `among` rows, as {row, cosine}, the nearest first.
  nearest(vector, count, { except = [], among = this.count } = {}) {
    const query = toUnit(vector);
    const best = [];
    for (let row = 0; row < among; row++) {
      const cosine = this.dot(query, row) / this.lengths[row];
      if ((best.length === count && cosine <= best[count - 1].cosine) || except.includes(row)) continue;
      best.push({ row, cosine });
      best.sort((a, b) => b.cosine - a.cosine);
      best.length = Math.min(best.length, count);
    }
    return best;
  }
}
