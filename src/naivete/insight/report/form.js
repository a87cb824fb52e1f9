// The what-if form. It follows the exported module, whose `predict` it calls.
{
  // A field's name can hide any property of its form, so the form element itself is never touched.
  const section = document.getElementById("try");
  const fields = [...section.querySelectorAll(".field")].map((box) => ({
    input: box.querySelector("[data-column]"),
    blank: box.querySelector("[type=checkbox]"),
    message: box.querySelector("small"),
  }));
  const byId = (id) => document.getElementById(id);
  const [SHOWN_CLASSES, SHOWN_REASONS] = [5, 8];
  const [NOT_ASKED, BLANK] = [0, 1]; // A list's first two options.

  const element = (tag, className, ...children) => {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
  };

  const percent = (p) => {
    if (p > 0 && p < 0.0005) return "under 0.1%";
    return p < 1 && p >= 0.9995 ? "over 99.9%" : `${(100 * p).toFixed(1)}%`;
  };

  const bar = (name, share, figure, className = "") => {
    const filled = element("u", className);
    filled.style.width = `${100 * share}%`;
    return [element("span", "", name), element("i", "", filled), element("b", "", figure)];
  };

  /** undefined if the column is not asked, and null if it is blank. */
  const valueOf = ({ input, blank }) => {
    if (!blank) return input.selectedIndex === NOT_ASKED ? undefined : input.selectedIndex === BLANK ? null : input.value;
    input.disabled = blank.checked;
    input.placeholder = blank.checked ? "blank" : "not asked";
    return blank.checked ? null : input.value.trim() ? input.value : undefined;
  };

  /** Marks the field if its value cannot be read, and says whether it can. */
  const check = ({ input, message }, value) => {
    let [trouble, isReadable] = ["", true];
    try {
      if (value && input.tagName === "INPUT" && predict({ [input.name]: value }).unseen.length) {
        trouble = "This was never seen in training, so it is no evidence.";
      }
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      [trouble, isReadable] = [error.message, false];
    }
    message.textContent = trouble;
    input.setAttribute("aria-invalid", !isReadable);
    return isReadable;
  };

  const showReasons = ({ prediction, rival, reasons }, nAsked) => {
    const strongest = reasons.toSorted((a, b) => Math.abs(b.size) - Math.abs(a.size) || 0).slice(0, SHOWN_REASONS);
    const longest = Math.max(...strongest.map(({ size }) => Math.abs(size)).filter(Number.isFinite), 1e-9);
    const figure = (size) => (size > 0 ? "+" : "\u2212") + (Number.isFinite(size) ? Math.abs(size).toFixed(2) : "\u221e");
    byId("reasons-title").textContent = strongest.length
      ? `Reasons: log-odds of ${prediction} against ${rival}`
      : nAsked ? "None of this is any evidence." : "Nothing is asked yet, so these are the priors.";
    byId("reasons").replaceChildren(
      ...strongest.flatMap(({ text, size }) =>
        bar(text, Math.min(Math.abs(size) / longest, 1), figure(size), size > 0 ? "" : "against"),
      ),
    );
  };

  const update = () => {
    const values = fields.map(valueOf);
    if (fields.map((field, place) => check(field, values[place])).includes(false)) {
      byId("prediction").textContent = "Correct the marked field";
      delete byId("probabilities").dataset.exact;
      ["confidence", "probabilities", "reasons-title", "reasons"].forEach((id) => byId(id).replaceChildren());
      return;
    }
    const result = predict(Object.fromEntries(fields.map(({ input }, place) => [input.name, values[place]])));
    // The labels are shown as Python writes them.
    const names = JSON.parse(byId("probabilities").dataset.names);
    const nameOfClass = (label) => names[classes.indexOf(label)];
    const chances = classes.map((label) => result.probabilities[label]);
    const order = classes.map((_, k) => k);
    if (order.length > SHOWN_CLASSES) order.sort((a, b) => chances[b] - chances[a]);
    byId("prediction").textContent = nameOfClass(result.prediction);
    byId("confidence").textContent = `at ${percent(result.probabilities[result.prediction])}`;
    byId("probabilities").dataset.exact = JSON.stringify(chances);
    byId("probabilities").replaceChildren(
      ...order.slice(0, SHOWN_CLASSES).flatMap((k) => bar(names[k], chances[k], percent(chances[k]))),
    );
    const [prediction, rival] = [result.prediction, result.rival].map(nameOfClass);
    showReasons({ prediction, rival, reasons: result.reasons }, values.filter((v) => v !== undefined).length);
  };

  const fillIn = (textOf) => {
    for (const { input, blank } of fields) {
      input.value = textOf(input);
      if (blank) blank.checked = false;
    }
    update();
  };

  section.addEventListener("input", update);
  section.addEventListener("submit", (event) => event.preventDefault());
  section.addEventListener("focusin", (event) => event.target.scrollIntoView({ block: "nearest" }));
  byId("clear").addEventListener("click", () => fillIn(() => ""));
  byId("typical")?.addEventListener("click", () => fillIn((input) => input.dataset.usual || input.value));
  update();
}
