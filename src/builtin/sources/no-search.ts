/** What `web_search` says while it has no service. `deep_research` knows it by the description. */
export const NO_SEARCH = {
  description: "Search the web. It is not set up: a call only says how to do that.",
  cure: `No search service is configured. The user can add one of these to the config:
  tools.websearch: { service: searxng, base_url: "http://localhost:8080" }
  tools.websearch: { service: tavily, api_key: "\${TAVILY_API_KEY}" }
  tools.websearch: { service: brave, api_key: "\${BRAVE_API_KEY}" }`,
};
