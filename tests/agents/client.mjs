// Lists a server's read-only tools, makes the given calls, and prints what came back.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, calls] = process.argv.slice(2);
const client = new Client({ name: "story", version: "1" });
await client.connect(new StdioClientTransport({ command, args: ["mcp"], env: process.env }));
const { tools } = await client.listTools();
const results = [];
for (const [name, args] of JSON.parse(calls)) {
  const result = await client.callTool({ name, arguments: args }).catch((error) => ({ content: error.message }));
  results.push(result.structuredContent ?? result.content);
}
const readOnly = tools.filter((tool) => tool.annotations.readOnlyHint).map((tool) => tool.name);
console.log(JSON.stringify({ readOnly: readOnly.sort(), results }));
await client.close();
