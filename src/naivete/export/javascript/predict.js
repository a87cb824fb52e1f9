// From a row to its prediction and its reasons.

/** The labels. */
export const classes = Object.freeze([...MODEL.classes]);

/** The columns that are evidence, each with its name and its kind. */
export const columns = Object.freeze(
  MODEL.columns.filter((column) => column.isUsed).map(({ names, kind }) => ({ name: names[0], kind })),
);

const SCORERS = { text: scoreText, group: scoreGroup, measurements: scoreMeasurements };
const columnOf = (feature) => MODEL.features[feature][0];
const nameOf = (place) => MODEL.columns[place].names[0];
const placeOfLargest = (values) => values.reduce((best, own, k) => (own > values[best] ? k : best), 0);

/** The estimates' weights, and the trust in the offset: see naivete.model.tuning. */
function weightsFor(cells) {
  const tuning = MODEL.tuning;
  const isNeeded = (column, place) => column.isUsed && !tuning?.optional.includes(place);
  const asksAll = MODEL.columns.every((column, place) => !isNeeded(column, place) || cells[place] !== undefined);
  if (!tuning || asksAll) return { weights: tuning?.weights, trust: 1 };
  const isAsked = MODEL.features.map(([place, transform]) => {
    const { isUsed, kind } = MODEL.columns[place];
    const isCounted = transform !== null || (kind !== "date" && kind !== "lognormal");
    return isUsed && isCounted && cells[place] !== undefined;
  });
  const askedShare = Math.min(1, dot(tuning.shares, isAsked));
  const trust = sum(isAsked) > 1 ? askedShare ** tuning.trustPower : 0;
  const [solo, bestIsAsked] = [[...tuning.solo], tuning.best.map(([, feature]) => isAsked[feature])];
  tuning.best.forEach(([best], i) => (solo[best] /= Math.max(dot(tuning.correlation[i], bestIsAsked), 1)));
  const weights = tuning.weights.map((tuned, estimate) =>
    tuning.needs[estimate].every((feature) => isAsked[feature]) ? trust * tuned + (1 - trust) * solo[estimate] : 0,
  );
  return { weights, trust };
}

function decide(probabilities) {
  const { costs, cutoff } = MODEL;
  const worth = byClass((k) => (costs ? -sum(probabilities.map((p, truth) => p * costs[truth][k])) : probabilities[k]));
  if (cutoff) worth[cutoff.k] = probabilities[cutoff.k] >= cutoff.probability ? Infinity : -Infinity;
  return placeOfLargest(worth);
}

function valueText(value) {
  if (value === null) return "blank";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "number") return value instanceof Date ? value.toISOString() : String(value);
  const size = Math.abs(value);
  if (size >= LIMITS.wholeFrom && size < LIMITS.wholeBelow) return String(Math.sign(value) * Math.round(size));
  const rounded = Number(value.toPrecision(6));
  const isPlain = rounded === 0 || (Math.abs(rounded) >= 1e-4 && size < LIMITS.wholeBelow);
  return isPlain ? String(rounded) : rounded.toExponential().replace(/e([-+])(\d)$/, "e$10$2");
}

/** The columns that make up for the offset in a row that is not due it. */
function activeColumns(weightOf) {
  const hasWeight = (term) => (term.formulas ?? term.densities ?? [term]).some(weightOf);
  return new Set(MODEL.terms.filter(hasWeight).flatMap((term) => term.features.map(columnOf)));
}

/** Each asked column's or word's part in the log-odds of one class against another, largest first. */
function reasonsFor({ cells, scored, isOut, unpaidOffset, weightOf }, chosen, rival) {
  const margin = (values) => values[chosen] - values[rival];
  const [sizes, words] = [MODEL.columns.map(() => 0), []];
  const rulesOut = MODEL.columns.map(() => byClass(() => false));
  for (const { feature, size, word, zeros } of scored.flatMap((own) => own.parts(margin))) {
    const place = columnOf(feature);
    if (word === undefined) sizes[place] += size;
    else words.push({ place, word, size });
    zeros?.forEach((count, k) => (rulesOut[place][k] ||= isOut[k] && count > 0));
  }
  if (unpaidOffset) {
    const active = activeColumns(weightOf);
    active.forEach((place) => (sizes[place] -= margin(unpaidOffset) / active.size));
  }
  const ofColumns = sizes.flatMap((size, place) => {
    if (cells[place] === undefined || MODEL.columns[place].kind === "text") return [];
    const [column, value, out] = [nameOf(place), cells[place], rulesOut[place]];
    if (out[chosen] || out[rival]) size = out[chosen] === out[rival] ? 0 : -margin(out) * Infinity;
    return [{ column, value, size, text: `${column} = ${valueText(value)}` }];
  });
  const ofWords = words.map(({ place, word, size }) => {
    return { column: nameOf(place), value: word, size, text: `${nameOf(place)}: ${word}` };
  });
  const ranked = ({ size }) => Math.round(size * LIMITS.rankingSteps);
  return [...ofColumns, ...ofWords].filter(ranked).sort((a, b) => ranked(b) - ranked(a) || 0);
}

/**
 * Score one row: an object of values by column name, a list of them all, or a lone text.
 *
 * The `reasons` are for the prediction, or for the class `toward`, against `rival`: the likeliest
 * other class. Each has a `column`, a `value` or word, a `text`, and a `size` in log-odds, which is
 * negative if it favours the rival. They are worked out when they are first read.
 * `unseen` names the columns whose category was never learned, and so is no evidence.
 */
export function predict(row, { toward } = {}) {
  const { cells, values } = readRow(row);
  const { weights, trust } = weightsFor(cells);
  const weightOf = ({ estimate }) => weights?.[estimate] ?? 1;
  const scored = MODEL.terms.map((term) => (SCORERS[term.shape] ?? scoreSingle)(term, values, weightOf));
  const total = (key) => scored.reduce((all, own) => addTo(all, own[key] ?? []), byClass(() => 0));

  const [evidence, zeros] = [total("evidence"), total("zeros")];
  const offset = MODEL.offset?.map((own) => trust * own);
  const isDue = offset && sum(evidence.map(Math.abs)) > LIMITS.noEvidence;
  const fewest = zeros.reduce((least, own, k) => (MODEL.logPrior[k] > LIMITS.never ? Math.min(least, own) : least), Infinity);
  const isOut = zeros.map((own) => own > fewest + LIMITS.rounding * Math.abs(fewest));
  const scores = byClass((k) => (isOut[k] ? LIMITS.never : MODEL.logPrior[k] + evidence[k] + (isDue ? offset[k] : 0)));
  const best = scores[placeOfLargest(scores)];
  const odds = scores.map((score) => Math.exp(score - best));
  const mass = sum(odds);
  const probabilities = odds.map((own) => own / mass);

  const decided = decide(probabilities);
  const chosen = toward === undefined ? decided : matcherOf(MODEL.classes)(toward);
  if (chosen < 0) throw new InputError(`There is no class "${toward}".`);
  const rival = placeOfLargest(scores.map((score, k) => (k === chosen ? -Infinity : score)));
  const found = { cells, scored, isOut, unpaidOffset: !isDue && offset, weightOf };
  let reasons;
  return {
    prediction: MODEL.classes[decided],
    probabilities: Object.fromEntries(MODEL.classes.map((label, k) => [label, probabilities[k]])),
    rival: MODEL.classes[rival],
    unseen: [...new Set(scored.flatMap((own) => own.unseen ?? []).map(columnOf))].map(nameOf),
    get reasons() {
      return (reasons ??= reasonsFor(found, chosen, rival));
    },
  };
}
