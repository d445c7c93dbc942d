// The URL fragment, which holds what is shown. No DOM access.

/** What opens the ruling dialog, and what a link to one person's part of the work adds. */
const RULING_KEYS = [
  "rule",
  "rule.as",
  "rule.team",
  "rule.cases",
  "rule.shared",
  "rule.seed",
  "rule.evaluator",
];
const QUERY_KEYS = [
  "section",
  "filter",
  "q",
  "evaluator",
  "judge",
  "sort",
  "page",
  "target",
  ...RULING_KEYS,
];

/**
 * A fragment with no `=`, as the links of the script-free page have, names a section.
 * @param {string} fragment
 * @param {string[]} [menuKeys] The keys of the lists' own menus.
 * @returns {Query}
 */
function parseQuery(fragment, menuKeys = []) {
  const text = fragment.replace(/^#/, "");
  const params = new URLSearchParams(text.includes("=") ? text : { section: text });
  const entries = [...QUERY_KEYS, ...menuKeys].map((key) => [key, params.get(key) ?? ""]);
  return Object.fromEntries(entries);
}

/** @param {Query} query */
function formatQuery(query) {
  return `#${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`;
}

/**
 * Whether the address asks for some of a list's rows, and not just for a section.
 * @param {Query} query
 */
function asksForRows(query) {
  return Object.entries(query).some(
    ([key, value]) => value && key !== "section" && !RULING_KEYS.includes(key),
  );
}
