// A server on the TypeScript SDK 2, which speaks both eras of MCP. With PORT set it
// serves HTTP, and otherwise stdio.
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

function newServer() {
  const server = new McpServer({ name: "both-eras", version: "1" });
  const answer = () => ({ content: [{ type: "text", text: "done" }] });
  // The SDK wraps this output schema in an object, but only after a handshake.
  server.registerTool("names", { outputSchema: z.array(z.string()), annotations: { readOnlyHint: true } }, answer);
  server.registerTool("wipe", { annotations: { destructiveHint: true } }, answer);
  return server;
}

if (process.env.PORT) {
  createServer(toNodeHandler(createMcpHandler(newServer))).listen(process.env.PORT);
} else {
  serveStdio(newServer);
}
