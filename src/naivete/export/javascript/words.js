// Splitting and scoring a text, as naivete.kernels.tokens and naivete.kernels.text do.

const [UNKNOWN, SEPARATOR, LETTER, SYMBOL, UNSPACED, MARK, INVISIBLE] = [0, 1, 2, 3, 4, 5, 6];
const [MULTINOMIAL, COMPLEMENT, ZEROS] = [0, 1, 2];

const roleOf = (c) => MODEL.roles.roles[countUpTo(MODEL.roles.starts, c.codePointAt(0)) - 1];
const utf8Size = (c) => 1 + countUpTo([0x80, 0x800, 0x10000], c.codePointAt(0));

function normalised(text) {
  // A character that is newer than the model's Unicode must not be rewritten as an older one.
  const known = text.replace(/[^\0-\x7f]/gu, (c) => (roleOf(c) === UNKNOWN ? " " : c));
  const compatible = known.replace(new RegExp(MODEL.letteredSigns, "gu"), " $& ").normalize("NFKC");
  return caseFolded(compatible).replaceAll("i\u0307", "i").normalize("NFC");
}

function splitWords(text) {
  const words = [];
  let [word, size, openRole] = ["", 0, SEPARATOR];
  let neighbour = null; // The unspaced character straight before the open word.
  for (const character of `${normalised(text)} `) {
    const role = roleOf(character) || SEPARATOR;
    if (!(role >= MARK || (role === LETTER && openRole === LETTER))) {
      if (openRole !== SEPARATOR) words.push(word);
      const finished = openRole === UNSPACED ? word : null;
      if (finished !== null && neighbour !== null) words.push(neighbour + finished);
      [word, size, openRole, neighbour] = ["", 0, role, finished];
    }
    if (openRole !== SEPARATOR && role !== INVISIBLE && size < LIMITS.longestWord) {
      word += character;
      size += utf8Size(character);
    }
  }
  return words;
}

/** By word or run of words: where its entries start and stop. */
const spansOf = remembered(({ words, lengths }) => {
  let stop = 0;
  return new Map(words.map((word, i) => [word, [stop, (stop += lengths[i])]]));
});

/** The runs of words that the table knows, each with its place and its counts by class. */
function knownRuns(term, table, words) {
  const [n, seen, runs] = [table.wordsInRun, new Set(), []];
  for (let place = 0; place + n <= words.length; place++) {
    const run = words.slice(place, place + n).join(" ");
    const span = spansOf(table).get(run);
    if (!span || (term.binary && seen.has(run))) continue;
    seen.add(run);
    const counts = byClass(() => 0);
    for (let entry = span[0]; entry < span[1]; entry++) counts[table.classes[entry]] = table.counts[entry];
    runs.push({ place, counts });
  }
  return runs;
}

/** A function from a run's counts to its evidence, by class. */
function wordFormula({ totals, words }, { form, alpha }) {
  if (form === ZEROS) return (counts) => byClass((k) => Number(totals[k] > 0 && !counts[k]));
  const log = (count) => (count + alpha > 0 ? Math.log(count + alpha) : 0);
  const grandTotal = sum(totals);
  const below = totals.map((own) => {
    const total = form === COMPLEMENT ? Math.max(grandTotal - own, 0) : own;
    return Math.log(total + alpha * words.length || Math.max(words.length, 1));
  });
  if (form === MULTINOMIAL) return (counts) => byClass((k) => log(counts[k]) - below[k]);
  return (counts) => {
    const total = sum(counts);
    return byClass((k) => log(total) - log(Math.max(total - counts[k], 0)) + below[k] - below[0]);
  };
}

/** Each word's evidence by class, in the order of reading. A run's words share its evidence. */
function evidenceByWord(term, words, formulas, weightOf) {
  const found = new Map(words.map((word) => [word, byClass(() => 0)]));
  const runsByTable = term.tables.map((table) => knownRuns(term, table, words));
  for (const formula of formulas) {
    const [n, runs] = [term.tables[formula.table].wordsInRun, runsByTable[formula.table]];
    const scale = weightOf(formula) / runs.length ** formula.lengthPower / n;
    const evidenceOf = wordFormula(term.tables[formula.table], formula);
    for (const { place, counts } of scale ? runs : []) {
      const evidence = evidenceOf(counts);
      for (const word of words.slice(place, place + n)) addTo(found.get(word), evidence, scale);
    }
  }
  return found;
}

function scoreText(term, values, weightOf) {
  const words = splitWords(values[term.features[0]]);
  const total = (byWord) => [...byWord.values()].reduce((all, own) => addTo(all, own), byClass(() => 0));
  const evidence = evidenceByWord(term, words, term.formulas, weightOf);
  const countZeros = term.isSmoothed ? [] : [{ table: 0, form: ZEROS, lengthPower: 0 }];
  const zeros = evidenceByWord(term, words, countZeros, () => 1);
  return {
    evidence: total(evidence),
    zeros: total(zeros),
    parts(margin) {
      const ruling = Math.sign(margin(total(zeros)));
      return [...evidence].map(([word, own]) => {
        const decides = ruling * margin(zeros.get(word)) > 0;
        return { feature: term.features[0], word, size: decides ? -ruling * Infinity : margin(own) };
      });
    },
  };
}
