// Reading a row's cells, by the rules of naivete.data. A blank number is NaN, and any other is null.

const LIMITS = MODEL.limits;
const [UNSEEN_SLOT, BLANK_SLOT, FIRST_SLOT] = [0, 1, 2];
const FOLDED_CASE = new Map(MODEL.foldedCase);
const FLAGS = new Map(MODEL.flags);
const SPACE = /[\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]/;
const NUMBER = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/;
const DATE = /^(\d{4})-?(\d\d)-?(\d\d)(?:\D(\d\d)(?::?[0-5]\d){0,2}(?:[.,]\d+)? ?(?:Z|[-+][\d:]+)?)?$/;

/** A row cannot be scored. `column` names the column at fault, if there is one. */
export class InputError extends Error {
  constructor(message, column) {
    super(message);
    this.name = "InputError";
    this.column = column;
  }
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const clipped = (x, low, high) => Math.min(Math.max(x, low), high);
const byClass = (valueOf) => MODEL.classes.map((_, k) => valueOf(k));

/** `make(owner)`, worked out once for each owner. */
function remembered(make) {
  const made = new WeakMap();
  return (owner) => made.get(owner) ?? made.set(owner, make(owner)).get(owner);
}

/** How many of the rising values are at most x. */
function countUpTo(values, x) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    [low, high] = values[middle] <= x ? [middle + 1, high] : [low, middle];
  }
  return low;
}

function stripped(text) {
  let [start, stop] = [0, text.length];
  while (start < stop && SPACE.test(text[start])) start++;
  while (start < stop && SPACE.test(text[stop - 1])) stop--;
  return text.slice(start, stop);
}

const caseFolded = (text) => Array.from(text, (c) => FOLDED_CASE.get(c) ?? c.toLowerCase()).join("");

/** Equal for equal values. As in Python, true equals 1. */
function exactKey(value) {
  return typeof value === "string" ? `text ${value}` : `number ${Number(value) + 0}`;
}

/** Equal for values that differ only in case, width, outer spaces, or as 1, 1.0 and "1" do. */
function foldedKey(value) {
  if (typeof value === "number") return exactKey(Number.isInteger(value) || Math.abs(value) >= 2 ** 24 ? value : Math.fround(value));
  const narrow = String(value)
    .normalize("NFC")
    .replace(/[\uff01-\uff5e]/g, (c) => String.fromCharCode(c.charCodeAt(0) - 0xfee0));
  const word = caseFolded(stripped(narrow.replaceAll("\xa0", " ")));
  const [, whole, fraction] = /^(-?(?:0|[1-9]\d*))(?:\.(\d*))?$/.exec(word) ?? [];
  if (whole === undefined || word.length >= 40) return exactKey(word);
  return /[1-9]/.test(fraction ?? "") ? foldedKey(Number(word)) : `number ${BigInt(whole)}`;
}

/** Finds a value's place among those values, or -1: as it is spelled, or else but for its spelling. */
function matcher(values) {
  const exact = new Map(values.map((value, place) => [exactKey(value), place]));
  const folded = new Map();
  values.map(foldedKey).forEach((key, place) => folded.set(key, folded.has(key) ? -1 : place));
  return (value) => {
    if (typeof value !== "bigint" && exact.has(exactKey(value))) return exact.get(exactKey(value));
    const key = foldedKey(value);
    if (folded.get(key) >= 0) return folded.get(key);
    const hasFullStop = key.endsWith(".") && [...key.slice("text ".length, -1)].length > LIMITS.longestAbbreviation;
    return (hasFullStop ? folded.get(key.slice(0, -1)) : -1) ?? -1;
  };
}

const matcherOf = remembered(matcher);

function slotOf(axis, value) {
  if (value === null || Number.isNaN(value)) return BLANK_SLOT;
  if (axis.edges) return FIRST_SLOT + countUpTo(axis.edges, value);
  const place = matcherOf(axis.categories)(value);
  return place < 0 ? UNSEEN_SLOT : (axis.slots?.[place] ?? FIRST_SLOT + place);
}

function refuse(column, value, why) {
  const [name] = column.names;
  throw new InputError(`Column "${name}" has "${String(value).slice(0, 80)}", ${why}.`, name);
}

function withoutBlanks(column, value) {
  if (Number.isNaN(value)) return null;
  if (value !== null && typeof value === "object" && !(value instanceof Date)) {
    refuse(column, value, "but a cell must hold one number, string or date");
  }
  if (column.kind === "text") return value;
  if (typeof value !== "string") return MODEL.marks.numbers.includes(value) ? null : value;
  return ["", ...MODEL.marks.texts].includes(stripped(value)) ? null : value;
}

function readNumber(column, value) {
  let x = value === null ? NaN : Number(value);
  if (typeof value === "string") {
    const word = stripped(value).normalize("NFKC").toLowerCase();
    if (MODEL.noNumber.includes(word)) return NaN;
    if (column.kind === "bernoulli" && FLAGS.has(word)) return FLAGS.get(word);
    if (!NUMBER.test(word)) refuse(column, value, "which is not a number. Write it as 1234.5");
    x = Number(word);
  }
  if (value instanceof Date) refuse(column, value, "which is not a number");
  if (Math.abs(x) > LIMITS.largest) refuse(column, value, "which is too large");
  if (x <= 0 && column.kind === "lognormal") refuse(column, value, "but it must be above 0");
  const isCount = column.kind === "poisson" || column.kind === "multinomial";
  return x < 0 && isCount ? refuse(column, value, "but it cannot be negative") : x;
}

/** The parts of a Date in local time, or of ISO 8601 text as it is written. */
function readDate(column, value) {
  if (value instanceof Date && !Number.isNaN(value.getTime())) {
    return { weekday: value.getDay() || 7, month: value.getMonth() + 1, hour: value.getHours() };
  }
  const found = typeof value === "string" && DATE.exec(stripped(value));
  const [year, month, day, hour] = (found || []).slice(1).map((part) => Number(part ?? 0));
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, day);
  if (!found || date.getUTCMonth() + 1 !== month || hour > 23) {
    refuse(column, value, "which is not a date. Write it as 2024-03-31, or 2024-03-31 14:30");
  }
  return { weekday: date.getUTCDay() || 7, month, hour };
}

function readFeature(column, transform, value) {
  if (!column.isUsed) return null;
  if (column.kind === "categorical") return value instanceof Date ? value.toISOString() : value;
  if (column.kind === "text") return String(value ?? "");
  if (column.kind === "date") return value === null || !transform ? null : readDate(column, value)[transform];
  return transform === "log" ? Math.log(readNumber(column, value)) : readNumber(column, value);
}

const NAMES = new Map(MODEL.columns.flatMap((column, place) => column.names.map((name) => [name, place])));
const ALL_NAMES = [...MODEL.columns.map((column) => column.names[0]), ...MODEL.passedOver];

/** Each column's cell, which is undefined if the row does not ask it; and each feature's value. */
function readRow(row) {
  const used = MODEL.columns.filter((column) => column.isUsed);
  if (typeof row === "string" && used.length === 1) row = { [used[0].names[0]]: row };
  if (typeof row !== "object" || row === null) {
    throw new InputError("A row must be an object of values by column name.");
  }
  if (Array.isArray(row) && row.length !== MODEL.columns.length) {
    throw new InputError(`A list needs ${MODEL.columns.length} values, one for each column.`);
  }
  const cells = MODEL.columns.map(() => undefined);
  for (const [name, value] of Object.entries(row)) {
    const place = Array.isArray(row) ? Number(name) : (NAMES.get(name) ?? matcherOf(ALL_NAMES)(name));
    if (place < 0) {
      throw new InputError(`The model has no column "${name}". It has ${ALL_NAMES.slice(0, 20).join(", ")}.`);
    }
    const column = MODEL.columns[place];
    if (column && value !== undefined) cells[place] = column.isUsed ? withoutBlanks(column, value) : null;
  }
  const values = MODEL.features.map(([place, transform]) =>
    readFeature(MODEL.columns[place], transform, cells[place] ?? null),
  );
  return { cells, values };
}
