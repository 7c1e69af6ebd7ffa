/** What the address says about all of a bundle's runs, as the API takes it. */
export function conditionsOf(query: URLSearchParams) {
  return {
    default_triple: query.get("triple") || undefined,
    bot_paths: query.has("paths") || undefined,
  };
}
