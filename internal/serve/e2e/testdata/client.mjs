// Drives agentpkg with the official TypeScript SDK: node client.mjs TOOLS SDK [URL].
// TOOLS is the folder that holds node_modules, and SDK is v1 or v2.
import assert from "node:assert/strict";
import { createRequire } from "node:module";

const [tools, sdk, url] = process.argv.slice(2);
const require = createRequire(tools + "/");
const { Client, StdioClientTransport, StreamableHTTPClientTransport } = Object.assign(
  {},
  ...(sdk === "v1"
    ? ["index", "stdio", "streamableHttp"].map((name) => require(`@modelcontextprotocol/sdk/client/${name}.js`))
    : [require("@modelcontextprotocol/client"), require("@modelcontextprotocol/client/stdio")]),
);

const { promise: announced, resolve: onChanged } = Promise.withResolvers();
const client = new Client(
  { name: "test", version: "1" },
  { versionNegotiation: { mode: { pin: "2026-07-28" } }, listChanged: { prompts: { onChanged } } }, // v1 ignores the pin.
);
await client.connect(
  url
    ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${process.env.TOKEN}` } } })
    : new StdioClientTransport({ command: "agentpkg", args: ["serve"] }),
);

async function use(name, args) {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, JSON.stringify(result));
  return result.content[0].text;
}

assert.match(await use("find_skills", { query: "merging pdfs" }), /^- pdf: /);
const loaded = await use("load_skill", { name: "pdf", arguments: "a.pdf" });
assert.match(loaded, /Merge a\.pdf with qpdf/);
assert.equal(await use("read_skill_file", { name: "pdf", path: "references/api.md" }), "The API has one call.");
await use("manage_skills", { action: "patch", name: "pdf", revision: loaded.match(/revision: (\w+)/)[1], old_text: "qpdf", new_text: "mutool" });
if (sdk === "v2" || !url) await announced; // Without a session, the older revisions have no way to be told.

const prompt = await client.getPrompt({ name: "pdf", arguments: { arguments: "b.pdf" } });
assert.match(prompt.messages[0].content.text, /Merge b\.pdf with mutool/);
assert.ok((await client.listPrompts()).prompts.some((p) => p.name === "pdf"));
const { resources } = await client.listResources();
assert.match((await client.readResource({ uri: resources.find((r) => r.name === "pdf").uri })).contents[0].text, /mutool/);

assert.equal(await use("demo_main__echo", { n: 7 }), '{"n":7}');
assert.ok((await client.listTools()).tools.some((t) => t.name === "demo_main__echo"));
await client.close();
console.log("done");
