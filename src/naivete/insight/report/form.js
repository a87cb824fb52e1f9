// The what-if form. It works out the terms that families/terms.py describes; a blank is NaN.
(() => {
  const model = JSON.parse(document.getElementById("formula").textContent);
  const form = document.getElementById("what-if");
  const [UNSEEN, BLANK, FIRST] = [0, 1, 2];
  const SHOWN = 6;
  const byClass = (value) => model.classes.map((_, k) => value(k));
  const sum = (values) => values.reduce((a, b) => a + b, 0);
  const held = (x, low, high) => Math.min(Math.max(x, low), high);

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

  // Each gives its evidence, or its count of impossible factors, for one class.
  const shapes = {
    Lookup: (term, xs, k, part) =>
      term.axes.reduce((table, axis, j) => table?.[slot(axis, xs[j])], term[part])?.[k] ?? 0,
    Line(term, [x], k, part) {
      if (Number.isNaN(x)) return 0;
      const [slope, intercept] = term[part];
      return intercept[k] + slope[k] * (term.threshold === null ? x : x > term.threshold);
    },
    Curve(term, [x], k) {
      if (Number.isNaN(x)) return 0;
      const gap = held(x, term.low, term.high) - term.mean[k];
      const apart = term.apart[k];
      return term.peak[k] - (gap * term.narrower[k] - apart) * (gap * term.both[k] + apart);
    },
    Cloud(term, xs, k) {
      if (xs.some(Number.isNaN)) return 0;
      const z = xs.map((x, j) => held((x - term.low[j]) / (term.high[j] - term.low[j]), 0, 1));
      const bells = term.powers.map((power, bell) => {
        const white = term.slopes[bell][k].map(
          (row, a) => term.shifts[bell][k][a] + sum(row.map((slope, b) => slope * z[b])),
        );
        return power * Math.log1p(sum(white.map((w) => w * w)));
      });
      const own = (curve) => shapes.Curve(curve, [xs[term.features.indexOf(curve.features[0])]], k);
      return term.height[k] - sum(bells) - sum(term.curves.map(own));
    },
  };

  function probabilities(cells) {
    const value = (feature) => {
      const [column, transform] = model.sources[feature];
      return cells[column] ? (transforms[transform] ?? Number)(cells[column]) : NaN;
    };
    const total = (terms, part) =>
      byClass((k) => sum(terms.map((t) => shapes[t.shape](t, t.features.map(value), k, part))));
    const evidence = total(model.terms, "evidence");
    const zeros = total(model.terms.filter((term) => term.impossible), "impossible");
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
