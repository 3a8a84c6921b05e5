// Does what the start-up file in shell_start.py does, for a JavaScript agent whose shell is PowerShell or cmd.
// Those read no such file, so the agent's runtime loads this first, and it sees to each shell that is started.

const { ChildProcess, spawn: start } = require("node:child_process");
const { existsSync, readFileSync } = require("node:fs");
const Module = require("node:module");
const { join } = require("node:path");

const SHELL = /(^|[\\/])(powershell|pwsh|cmd|bash|sh)(\.exe)?$/i;

// Without a terminal library, an agent starts its shell in the plain way.
const load = Module._load;
Module._load = function (name, ...rest) {
  if (/node-pty/.test(name)) throw new Error("A Deputize worker uses no terminal.");
  return load.call(this, name, ...rest);
};

const spawn = ChildProcess.prototype.spawn;
ChildProcess.prototype.spawn = function (options) {
  const file = join(__dirname, "start.json");
  if (!SHELL.test(options.file) || !existsSync(file)) return spawn.call(this, options);
  const { dropped, restored, filter, end } = JSON.parse(readFileSync(file, "utf8"));

  // Node has a list of pairs here, and Bun an object under a symbol.
  const symbol = Object.getOwnPropertySymbols(options).find((each) => /env/i.test(each.description));
  const given = symbol ? Object.entries(options[symbol]) : options.envPairs.map((pair) => pair.split(/(?<=.)=(.*)/s, 2));
  const pairs = given.map(([name, value]) => [name, restored[name] ?? value]).filter(([name]) => !RegExp(dropped, "i").test(name));
  options.envPairs = pairs.map((pair) => pair.join("="));
  if (symbol) options[symbol] = Object.fromEntries(pairs);

  const result = spawn.call(this, options);
  if (!this.pid || !existsSync(join(__dirname, "on"))) return result;
  const drains = [this.stdout, this.stderr].filter(Boolean).map((stream) => divert(stream, filter, end));

  // The agent hears that the shell has ended only once the output is through the filters.
  const emit = this.emit;
  let drained;
  this.emit = (event, ...details) => {
    if (event !== "exit" && event !== "close") return emit.call(this, event, ...details);
    drained ??= nextTurn().then(() => Promise.all(drains.map((drain) => drain()))).then(nextTurn);
    drained.then(() => emit.call(this, event, ...details));
    return true;
  };
  return result;
};

// OpenCode takes it only as a plugin.
module.exports = { id: "deputize", server: async () => ({}), setup() {} };

const nextTurn = () => new Promise((resolve) => setImmediate(resolve));

// Lead a stream through output_filter.py. Give a function that waits for all that has gone in so far.
function divert(stream, [program, ...words], end) {
  const filter = start(program, words, { windowsHide: true });
  const push = stream.push.bind(stream);
  let [passed, wanted, settle] = [0, Infinity];
  const drained = new Promise((resolve) => (settle = resolve));
  stream.push = (chunk) => {
    if (chunk === null) return filter.stdin.end(), false;
    filter.stdin.write(Buffer.from(chunk));
    push(Buffer.alloc(0)); // Or it reads no further.
    return true;
  };
  stream.once("close", () => filter.stdin.end());
  filter.stdout.on("data", (chunk) => (push(chunk), (passed += chunk.length) >= wanted && settle()));
  filter.stderr.on("data", (count) => passed >= (wanted = Number(count)) && settle());
  for (const each of [filter, filter.stdin]) each.on("error", () => {});
  filter.on("close", (code) => {
    if (code) push(Buffer.from("Deputize's output filter failed.\n"));
    push(null);
    settle();
  });
  return () => (filter.stdin.writable && filter.stdin.write(end), drained);
}
