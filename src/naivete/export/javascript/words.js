// Splitting and scoring a text, as tokens.py, units.py and text.py in naivete.kernels do.

const [UNKNOWN, SEPARATOR, LETTER, SYMBOL, UNSPACED, PUNCTUATION, MARK, INVISIBLE] = [0, 1, 2, 3, 4, 5, 6, 7];
const [MULTINOMIAL, COMPLEMENT, ZEROS, TELLING] = [0, 1, 2, 3];

const roleOf = (c) => MODEL.roles.roles[countUpTo(MODEL.roles.starts, c.codePointAt(0)) - 1];
const utf8Size = (c) => 1 + countUpTo([0x80, 0x800, 0x10000], c.codePointAt(0));

function normalised(text) {
  // A character that is newer than the model's Unicode must not be rewritten as an older one.
  // Half a surrogate pair is a question mark, as Python encodes it.
  const known = text.replace(/\p{Cs}/gu, "?").replace(/[^\0-\x7f]/gu, (c) => (roleOf(c) === UNKNOWN ? " " : c));
  const compatible = known.replace(new RegExp(MODEL.letteredSigns, "gu"), " $& ").normalize("NFKC");
  return caseFolded(compatible).replaceAll("i\u0307", "i").normalize("NFC");
}

function splitWords(text, keepsPunctuation) {
  const words = [];
  let [word, size, openRole] = ["", 0, SEPARATOR];
  let neighbour = null; // The unspaced character straight before the open word.
  for (const character of `${normalised(text)} `) {
    const found = roleOf(character) || SEPARATOR;
    const role = found === PUNCTUATION && !keepsPunctuation ? SEPARATOR : found;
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

/** By unit: where its entries start and stop. */
const spansOf = remembered(({ words, lengths }) => {
  let stop = 0;
  return new Map(words.map((word, i) => [word, [stop, (stop += lengths[i])]]));
});

/** A text's units of one sort, each as its key and the words that share its evidence. */
function unitsOf(unit, words) {
  const twoApart = (gap) => words.slice(gap).map((second, place) => [words[place], second]);
  const ofTwo = (both) => ({ key: both.join(" "), owners: both });
  if (unit === "pairs") return twoApart(1).map(ofTwo);
  if (unit === "skips") return twoApart(2).slice(0, LIMITS.openingWords).map(ofTwo);
  if (unit === "words") return words.map((word) => ({ key: word, owners: [word] }));
  if (unit === "places") {
    return words.slice(0, LIMITS.placedWords).map((word, place) => ({ key: `${place + 1} ${word}`, owners: [word] }));
  }
  return words.slice(0, LIMITS.openingWords).flatMap((word) => {
    const [letters, n] = [[...`<${word}>`], LIMITS.runOfLetters];
    const starts = letters.length > n ? letters.slice(n - 1) : [];
    return starts.map((_, start) => ({ key: letters.slice(start, start + n).join(""), owners: [word] }));
  });
}

/** The units that the table knows, each with its counts by class; and the text's length in units. */
function knownUnits(term, table, words) {
  const [all, seen, known] = [unitsOf(table.unit, words), new Set(), []];
  for (const { key, owners } of all) {
    const span = spansOf(table).get(key);
    if (!span || (term.binary && seen.has(key))) continue;
    seen.add(key);
    const counts = byClass(() => 0);
    for (let entry = span[0]; entry < span[1]; entry++) counts[table.classes[entry]] = table.counts[entry];
    known.push({ owners, counts });
  }
  return { known, length: term.countsUnknown ? all.length : known.length };
}

function howTelling(counts, totals) {
  const rates = byClass((k) => (counts[k] ? counts[k] / Math.max(totals[k], counts[k]) : 0));
  const nClasses = totals.filter((total) => total > 0).length;
  const spread = (nClasses * dot(rates, rates)) / sum(rates) ** 2 - 1;
  return spread > LIMITS.drift && nClasses > 1 ? Math.sqrt(spread / (nClasses - 1)) : 0;
}

/** A function from a unit's counts to its evidence, by class. */
function wordFormula({ totals, words }, { form, alpha }) {
  if (form === ZEROS) return (counts) => byClass((k) => Number(totals[k] > 0 && !counts[k]));
  const log = (count) => (count + alpha > 0 ? Math.log(count + alpha) : 0);
  const grandTotal = sum(totals);
  const below = totals.map((own) => {
    const total = form === COMPLEMENT ? Math.max(grandTotal - own, 0) : own;
    return Math.log(total + alpha * words.length || Math.max(words.length, 1));
  });
  if (form === MULTINOMIAL) return (counts) => byClass((k) => log(counts[k]) - below[k]);
  if (form === TELLING) {
    return (counts) => {
      const telling = howTelling(counts, totals);
      return byClass((k) => telling * (log(counts[k]) - below[k]));
    };
  }
  return (counts) => {
    const total = sum(counts);
    return byClass((k) => log(total) - log(Math.max(total - counts[k], 0)) + below[k] - below[0]);
  };
}

/** Each word's evidence by class, in the order of reading. A unit's words share its evidence. */
function evidenceByWord(term, words, formulas, weightOf) {
  const found = new Map(words.map((word) => [word, byClass(() => 0)]));
  const unitsByTable = term.tables.map((table) => knownUnits(term, table, words));
  for (const formula of formulas) {
    const { known, length } = unitsByTable[formula.table];
    const scale = weightOf(formula) / length ** term.lengthPower;
    const evidenceOf = wordFormula(term.tables[formula.table], formula);
    for (const { owners, counts } of scale ? known : []) {
      const evidence = evidenceOf(counts);
      for (const word of owners) addTo(found.get(word), evidence, scale / owners.length);
    }
  }
  return found;
}

function scoreText(term, values, weightOf) {
  const words = splitWords(values[term.features[0]], term.punctuation);
  const total = (byWord) => [...byWord.values()].reduce((all, own) => addTo(all, own), byClass(() => 0));
  const evidence = evidenceByWord(term, words, term.formulas, weightOf);
  const countZeros = term.isSmoothed ? [] : [{ table: 0, form: ZEROS }];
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
