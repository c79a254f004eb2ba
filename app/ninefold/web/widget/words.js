// Chooses the widget's words. They are in `texts/`, a file for each language, and the script is given them as CATALOGUES.

/**
 * Gives the `words`, the `disclosure`, the `lang` that they are in, and the `locale` for dates and numbers.
 * `own` are the page's words, and `around` is its language. That counts only where the locale is the default.
 */
export function languageFor(given, own, around) {
  const hasOwn = Object.keys(own).length > 0;
  const locale = given === "en" && (hasOwn || /^en\b/i.test(around)) ? around : given;
  const shipped = Object.entries(CATALOGUES).find(([name]) => name === given.toLowerCase().split("-")[0])?.[1];
  const { words, disclosure } = shipped ?? CATALOGUES.en;
  return { words: { ...words, ...own }, disclosure, lang: shipped || hasOwn ? locale : "en", locale };
}
