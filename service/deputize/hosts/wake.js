// Deputize's plugin wakes this chat when a task that was delegated with `notify` ends or needs attention.
// The service leaves each notice, an id and a status, in a folder named after this process.
// `deputize detach` removes this file.

import { mkdirSync, readFileSync, readdirSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";

const LETTERBOX = join(WAKE_FOLDER, String(process.pid));
const TASK_ID = /\b[0-9a-f]{12}\b/g;

// Calls `deliver(text)` for each task for which `recipient(taskId)` gives one. Returns a way to stop.
function listen(recipient) {
  if (process.env.DEPUTIZE_SOURCE_HANDLE) return () => {}; // A worker delegates nothing.
  mkdirSync(LETTERBOX, { recursive: true, mode: 0o700 });
  utimesSync(LETTERBOX, new Date(), new Date()); // An older folder is that of a process long gone.
  process.once("exit", () => rmSync(LETTERBOX, { recursive: true, force: true }));
  const timer = setInterval(async () => {
    try {
      for (const name of readdirSync(LETTERBOX)) {
        const deliver = name.match(TASK_ID)?.[0] === name && recipient(name);
        if (!deliver) continue;
        const text = readFileSync(join(LETTERBOX, name), "utf8");
        rmSync(join(LETTERBOX, name));
        await deliver(text);
      }
    } catch {} // No notice is worth the host's crash.
  }, 500);
  timer.unref();
  return () => clearInterval(timer);
}

const HOSTS = {
  pi(pi) {
    let stop = () => {};
    const deliver = (content) =>
      pi.sendMessage({ customType: "deputize", content, display: true }, { triggerTurn: true, deliverAs: "followUp" });
    pi.on("session_start", () => {
      stop = listen(() => deliver);
    });
    pi.on("session_shutdown", () => stop());
  },

  // One process serves many chats, so a notice goes to the one in which the task's id was last seen.
  async opencode({ client }) {
    const chats = new Map();
    const deliverTo = (id) => (text) =>
      client.session.promptAsync({ path: { id }, body: { parts: [{ type: "text", text }] } });
    listen((task) => chats.has(task) && deliverTo(chats.get(task)));
    return {
      async "tool.execute.after"({ tool, sessionID }, output) {
        if (!/_(delegate|task)_\w+$/.test(tool)) return;
        for (const task of JSON.stringify(output ?? "").match(TASK_ID) ?? []) chats.set(task, sessionID);
      },
    };
  },
};

export default HOSTS[HOST];
