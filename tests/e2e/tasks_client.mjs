// Drives the 2025-11-25 Tasks dialect with the official TypeScript SDK, and prints what it saw.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";

const [[command, ...args], asking, waiting] = JSON.parse(process.argv[2]);
const client = new Client({ name: "typescript", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
await client.listTools();
const { tasks } = client.experimental;

async function follow(name, input) {
  for await (const message of tasks.callToolStream({ name, arguments: input }, CallToolResultSchema, { task: {} })) {
    if (message.type === "error") throw message.error;
    if (message.type === "result") return message.result.structuredContent;
  }
}

const { nextAction } = await follow("delegate_request", asking);
await client.callTool({ name: nextAction.tools[0], arguments: { taskId: nextAction.taskId, answer: "Blue." } });
const { task } = await follow("task_watch", { taskId: nextAction.taskId });

const stream = tasks.callToolStream({ name: "delegate_request", arguments: waiting }, CallToolResultSchema, { task: {} });
await tasks.cancelTask((await stream.next()).value.task.taskId);

const statuses = (await tasks.listTasks()).tasks.map((each) => each.status);
console.log(JSON.stringify({ result: task.resultText, statuses }));
await client.close();
