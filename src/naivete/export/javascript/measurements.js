// Several measurements together, as in naivete.terms.student_t.

const dot = (a, b) => a.reduce((total, own, j) => total + own * b[j], 0);

/** The steps of naivete.terms.imputation. */
function filledIn({ mean, scale, precision, n_steps }, z) {
  const atBlanks = (v) => precision.map((row, j) => (Number.isNaN(z[j]) ? dot(row, v) : 0));
  const ratio = (above, below) => (below > LIMITS.converged ? above / below : 0);
  const addScaled = (v, factor, other) => v.map((own, j) => own + factor * other[j]);
  let x = z.map((own, j) => (Number.isNaN(own) ? 0 : (own - mean[j]) * scale[j]));
  let residual = atBlanks(x).map((own) => -own);
  let direction = residual;
  for (let step = 0; step < n_steps; step++) {
    const [change, squared] = [atBlanks(direction), dot(residual, residual)];
    const length = ratio(squared, dot(direction, change));
    x = addScaled(x, length, direction);
    residual = addScaled(residual, -length, change);
    direction = addScaled(residual, ratio(dot(residual, residual), squared), direction);
  }
  return x.map((own, j) => clipped(own / scale[j] + mean[j], 0, 1));
}

/** From 0 to 1, with blanks filled in; or null if there are too many. */
function scaledValues(term, values) {
  const scaled = term.features.map((f, j) => (values[f] - term.low[j]) / (term.high[j] - term.low[j]));
  const near = scaled.map((x) => (Math.abs(x - 0.5) <= term.reach ? clipped(x, 0, 1) : NaN));
  const nBlanks = near.filter(Number.isNaN).length;
  if (nBlanks > (term.imputation?.most_blanks ?? 0)) return null;
  return nBlanks ? filledIn(term.imputation, near) : near;
}

/** Each column's share of one density's evidence for one class: see naivete.kernels.shares. */
function densityShares(term, density, u, k) {
  const [precision, typical] = [density.precision[k], density.typical[k]];
  const products = u.map((own, j) => own * (2 * density.gradient[k][j] + dot(precision[j], u)));
  const onePlusQ = 1 + Math.max(density.at_mean[k] + sum(products), 0);
  const swings = u.map((own, j) => precision[j][j] * (own * own + term.variance[j]));
  const halfway = onePlusQ + typical / 2 + sum(swings) / 4;
  const first = products.map(
    (own, j) => (LIMITS.slope * (own - density.spread[k][j])) / (halfway + LIMITS.flattening * swings[j]),
  );
  const misfits = swings.map((swing) => swing / (swing + LIMITS.spoiling * onePlusQ));
  const rest = (Math.log(onePlusQ / (1 + typical)) - sum(first)) / sum(misfits);
  return first.map((own, j) => density.constant[k] - density.exponent * (own + rest * misfits[j]));
}

function scoreMeasurements(term, values, weightOf) {
  const shares = term.features.map(() => byClass(() => 0));
  const u = scaledValues(term, values)?.map((z, j) => z - term.mean[j]);
  for (const density of u ? term.densities : []) {
    const weight = weightOf(density);
    byClass((k) => densityShares(term, density, u, k).forEach((own, j) => (shares[j][k] += weight * own)));
  }
  for (const marginal of u ? [] : term.marginals) {
    addTo(shares[term.features.indexOf(marginal.features[0])], singleEvidence(marginal, values), weightOf(marginal));
  }
  const typical = (margin, j) => sum(term.densities.map((own) => weightOf(own) * margin(own.typicalShares[j])));
  return {
    evidence: byClass((k) => sum(shares.map((own) => own[k]))),
    parts: (margin) => term.features.map((feature, j) => ({ feature, size: margin(shares[j]) - typical(margin, j) })),
  };
}
