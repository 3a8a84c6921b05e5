// Pi has no permissions of its own, so this extension puts each turn and tool call to the service.
// It fails closed: a handler that throws blocks the call, and Pi exits if this file does not load.

export default (pi) => {
  delete process.env.NODE_COMPILE_CACHE; // It is for Pi itself, not for the commands that it runs.

  // In RPC mode, an input dialog is the one way to ask the client something.
  const ask = async (context, topic, details) => {
    const answer = await context.ui.input("deputize", JSON.stringify({ topic, ...details }));
    if (answer === undefined) throw new Error("Deputize did not answer.");
    return JSON.parse(answer);
  };

  pi.registerCommand("deputize-gate", { description: "Shows that the gate is loaded", handler: () => {} });

  pi.on("turn_start", async (_, context) => {
    await ask(context, "turn");
  });

  pi.on("tool_call", async (event, context) => {
    const { toolCallId: id, toolName: name, input } = event;
    const { objection, prefix } = await ask(context, "call", { id, name, input });
    if (objection) return { block: true, reason: objection };
    if (prefix) input.command = prefix + input.command;
  });

  pi.on("tool_result", async ({ toolCallId: id, toolName: name, content }, context) => {
    if (name !== "bash" && name !== "powershell") return;
    const { texts } = await ask(context, "result", { id, texts: content.map((part) => part.text ?? "") });
    return { content: content.map((part, index) => (part.text ? { ...part, text: texts[index] } : part)) };
  });

  const tools = JSON.parse(process.env.DEPUTIZE_WORKER_TOOLS);
  for (const [name, { description, inputSchema }] of Object.entries(tools)) {
    pi.registerTool({
      name,
      label: name,
      description,
      parameters: inputSchema,
      execute: async (_id, input, _signal, _onUpdate, context) => {
        const { text } = await ask(context, name, { input });
        return { content: [{ type: "text", text }], details: {} };
      },
    });
  }
};
