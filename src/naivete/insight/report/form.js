// The what-if form. It works out the terms that naivete.terms describes; a blank is NaN.
(() => {
  const model = JSON.parse(document.getElementById("formula").textContent);
  const form = document.getElementById("what-if");
  const [UNSEEN, BLANK, FIRST] = [0, 1, 2];
  const SHOWN = 6;
  const byClass = (value) => model.classes.map((_, k) => value(k));
  const sum = (values) => values.reduce((a, b) => a + b, 0);
  const clipped = (x, low, high) => Math.min(Math.max(x, low), high);

  const transforms = {
    log: (text) => (Number(text) > 0 ? Math.log(Number(text)) : NaN),
    weekday: (text) => new Date(text + "Z").getUTCDay() || 7,
    month: (text) => new Date(text + "Z").getUTCMonth() + 1,
    hour: (text) => new Date(text + "Z").getUTCHours(),
  };

  function slot(axis, x) {
    if (Number.isNaN(x)) return BLANK;
    if (axis.edges) return FIRST + axis.edges.filter((edge) => x >= edge).length;
    return axis.slots[x] ?? UNSEEN;
  }

  // The steps of naivete.terms.imputation.
  function filled({ mean, scale, precision, n_steps, converged }, z) {
    const dot = (a, b) => sum(a.map((own, j) => own * b[j]));
    const atBlanks = (v) => precision.map((row, j) => (Number.isNaN(z[j]) ? dot(row, v) : 0));
    const ratio = (above, below) => (below > converged ? above / below : 0);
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

  // Each gives its evidence for one class.
  const shapes = {
    Lookup: (term, xs, k) =>
      term.axes.reduce((table, axis, j) => table?.[slot(axis, xs[j])], term.evidence)?.[k] ?? 0,
    Linear(term, [x], k) {
      if (Number.isNaN(x)) return 0;
      return term.intercept[k] + term.slope[k] * (term.threshold === null ? x : x > term.threshold);
    },
    Normal(term, [x], k) {
      if (Number.isNaN(x)) return 0;
      const deviation = clipped(x, term.low, term.high) - term.mean[k];
      const difference = deviation * term.scale_gap[k] - term.mean_gap[k];
      return term.peak[k] - difference * (deviation * term.scale_sum[k] + term.mean_gap[k]);
    },
    Dependence(term, xs, k) {
      const scaled = xs.map((x, j) => (x - term.low[j]) / (term.high[j] - term.low[j]));
      const near = scaled.map((x) => (Math.abs(x - 0.5) <= term.reach ? clipped(x, 0, 1) : NaN));
      const blanks = near.filter(Number.isNaN).length;
      if (blanks > (term.imputation?.most_blanks ?? 0)) return 0;
      const z = blanks ? filled(term.imputation, near) : near;
      const densities = term.exponent.map((exponent, density) => {
        const whitened = term.whitening[density][k].map(
          (row, a) => term.shift[density][k][a] + sum(row.map((slope, b) => slope * z[b])),
        );
        return exponent * Math.log1p(sum(whitened.map((w) => w * w)));
      });
      const marginal = (own) => shapes.Normal(own, [xs[term.features.indexOf(own.features[0])]], k);
      return term.constant[k] - sum(densities) - sum(term.marginals.map(marginal));
    },
  };

  function probabilities(cells) {
    const value = (feature) => {
      const [column, transform, isNumber] = model.sources[feature];
      const isMark = isNumber && model.marks.includes(Number(cells[column]));
      return cells[column] && !isMark ? (transforms[transform] ?? Number)(cells[column]) : NaN;
    };
    const total = (terms) =>
      byClass((k) => sum(terms.map((t) => shapes[t.shape](t, t.features.map(value), k))));
    const evidence = total(model.terms);
    const zeros = total(model.zeros);
    const fewest = Math.min(...zeros.filter((_, k) => model.prior[k] > model.never));
    const informed = model.offset && sum(evidence.map(Math.abs)) > model.noEvidence;
    const scores = byClass((k) =>
      zeros[k] > fewest + 1e-9
        ? model.never
        : model.prior[k] + evidence[k] + (informed ? model.offset[k] : 0),
    );
    const best = Math.max(...scores);
    const odds = scores.map((score) => Math.exp(score - best));
    const mass = sum(odds);
    return odds.map((own) => own / mass);
  }

  function element(tag, text, ...children) {
    const made = document.createElement(tag);
    made.append(text, ...children);
    return made;
  }

  function update() {
    const fields = [...form.querySelectorAll("[data-column]")];
    const p = probabilities(Object.fromEntries(fields.map((f) => [f.dataset.column, f.value])));
    const risks = byClass((k) =>
      model.costs ? sum(p.map((chance, truth) => chance * model.costs[truth][k])) : -p[k],
    );
    const chosen = risks.indexOf(Math.min(...risks));
    document.getElementById("prediction").textContent = model.classes[chosen];
    const order = byClass((k) => k);
    if (order.length > SHOWN) order.sort((a, b) => p[b] - p[a]);
    const bars = document.getElementById("probabilities");
    bars.dataset.exact = JSON.stringify(p);
    bars.replaceChildren(
      ...order.slice(0, SHOWN).flatMap((k) => {
        const bar = element("u", "");
        bar.style.width = `${100 * p[k]}%`;
        const figure = element("b", `${(100 * p[k]).toFixed(1)}%`);
        return [element("span", model.classes[k]), element("i", "", bar), figure];
      }),
    );
  }

  form.addEventListener("input", update);
  form.addEventListener("change", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  update();
})();
