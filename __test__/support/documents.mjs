/** A definition whose result is what `tool` finds for `input.query`. */
export const searching = (tool = "search_documents") => ({
  version: 1,
  id: "searching",
  graphs: {
    main: {
      nodes: [
        {
          id: "search",
          type: "INTERACTION.ACT.TOOL",
          input: { call: { id: "1", name: tool, arguments: { query: { $ref: "input.query" } } } },
        },
      ],
      output: { $ref: "nodes.search.structuredContent.passages" },
    },
  },
});

/** The passages that `ditto run agent.json` gives in a project, for such a definition. */
export async function passagesFor({ ditto }, query) {
  const { stdout, stderr, code } = await ditto([
    "run",
    "agent.json",
    "-i",
    JSON.stringify({ query }),
  ]);
  if (code !== 0) throw new Error(stderr);
  return JSON.parse(stdout);
}
