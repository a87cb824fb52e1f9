// The terms of naivete.terms. Scoring one gives its `evidence` by class, and `parts(margin)`: each
// feature's Shapley value, where `margin` takes one class's number less another's.

function addTo(total, more, factor = 1) {
  more.forEach((value, k) => (total[k] += factor * value));
  return total;
}

/** Each gives one column's evidence at weight 1. */
const SINGLE_SHAPES = {
  lookup: (term, x) => term.evidence[slotOf(term.axis, x)],
  linear(term, x) {
    const value = term.threshold === null ? x : Number(x > term.threshold);
    return byClass((k) => (Number.isNaN(x) ? 0 : term.intercept[k] + term.slope[k] * value));
  },
  normal: (term, x) =>
    byClass((k) => {
      if (Number.isNaN(x)) return 0;
      const deviation = clipped(x, term.low, term.high) - term.mean[k];
      const difference = deviation * term.scale_gap[k] - term.mean_gap[k];
      return term.peak[k] - difference * (deviation * term.scale_sum[k] + term.mean_gap[k]);
    }),
};

const singleEvidence = (term, values) => SINGLE_SHAPES[term.shape](term, values[term.features[0]]);

function scoreSingle(term, values, weightOf) {
  const weight = weightOf(term);
  const evidence = singleEvidence(term, values).map((own) => weight * own);
  const zeros = term.zeros && singleEvidence(term.zeros, values);
  const size = (margin) => margin(evidence) - weight * margin(term.typical);
  const isUnseen = term.axis && slotOf(term.axis, values[term.features[0]]) === UNSEEN_SLOT;
  return {
    evidence,
    zeros,
    unseen: isUnseen ? term.features : [],
    parts: (margin) => [{ feature: term.features[0], size: size(margin), zeros }],
  };
}

/** A list in which -n stands for n zeros, written out. */
const withZeros = (runs) => runs.flatMap((value) => (value < 0 ? Array(-value).fill(0) : value));

/** A group's evidence by cell, as in naivete.families.interaction. */
function evidenceOfCounts(term, nLast) {
  const [flat, nClasses] = [withZeros(term.counts), MODEL.classes.length];
  const counts = Array.from({ length: flat.length / nClasses }, (_, cell) => byClass((k) => flat[cell * nClasses + k]));
  const empty = (length) => Array.from({ length }, () => byClass(() => 0));
  const [rows, columns, [total]] = [empty(counts.length / nLast), empty(nLast), empty(1)];
  const margins = (cell) => [rows[Math.floor(cell / nLast)], columns[cell % nLast]];
  counts.forEach((own, cell) => [...margins(cell), total].forEach((sums) => addTo(sums, own)));
  return counts.map((own, cell) => {
    const [row, column] = margins(cell);
    const expected = (k) => (row[k] * column[k]) / Math.max(total[k], LIMITS.drift * term.alpha);
    return byClass((k) => Math.log((own[k] + term.alpha) / (expected(k) + term.alpha)));
  });
}

/** A group's or a tree's evidence by cell, and the cells that had rows. Level 0 is for no level. */
const tableOf = remembered((term) => {
  const sizes = term.levels.map((levels) => levels.at(-1) + 1);
  const strides = sizes.map((_, j) => sizes.slice(j + 1).reduce((product, size) => product * size, 1));
  const offsetsOf = (cell) => sizes.map((size, j) => (Math.floor(cell / strides[j]) % size) * strides[j]);
  const frequency = withZeros(term.frequency);
  const nRows = sum(frequency);
  let nLeaves = 0;
  const evidence = term.leaves
    ? frequency.map((_, cell) => (offsetsOf(cell).includes(0) ? byClass(() => 0) : term.leaves[nLeaves++]))
    : evidenceOfCounts(term, sizes.at(-1));
  const seen = frequency.flatMap((own, cell) => (own ? [{ share: own / nRows, offsets: offsetsOf(cell) }] : []));
  return { strides, evidence, seen };
});

const factorial = (n) => (n > 1 ? n * factorial(n - 1) : 1);

/** `worth[set]` is for the players whose bits are set. */
function shapleyValues(worth, nPlayers) {
  return Array.from({ length: nPlayers }, (_, j) => {
    const gains = worth.map((own, set) => {
      if (set & (1 << j)) return 0;
      const size = set.toString(2).replaceAll("0", "").length;
      return factorial(size) * factorial(nPlayers - size - 1) * (worth[set | (1 << j)] - own);
    });
    return sum(gains) / factorial(nPlayers);
  });
}

function scoreGroup(term, values, weightOf) {
  const weight = weightOf(term);
  if (!weight) return { evidence: [], parts: () => [] };
  const { strides, evidence, seen } = tableOf(term);
  const own = term.features.map((f, j) => term.levels[j][slotOf(term.axes[j], values[f])] * strides[j]);
  return {
    evidence: evidence[sum(own)].map((value) => weight * value),
    parts(margin) {
      const margins = evidence.map(margin);
      const mixed = (set, offsets) => offsets.reduce((cell, other, j) => cell + (set & (1 << j) ? own[j] : other), 0);
      const worth = Array.from({ length: 1 << own.length }, (_, set) =>
        seen.reduce((total, { share, offsets }) => total + share * margins[mixed(set, offsets)], 0),
      );
      return shapleyValues(worth, own.length).map((size, j) => ({ feature: term.features[j], size: weight * size }));
    },
  };
}
