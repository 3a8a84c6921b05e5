// Does what the start-up file in shell_start.py does, for a JavaScript agent whose shell is PowerShell or cmd.
// Those read no such file, so the agent's runtime loads this first, and it sees to each shell that is started.

const { ChildProcess, execFileSync } = require("node:child_process");
const { existsSync, readFileSync } = require("node:fs");
const Module = require("node:module");
const { join } = require("node:path");

const SHELL = /(^|[\\/])(powershell|pwsh|cmd|bash|sh)(\.exe)?$/i;
const LIKE_A_KEY = /_(KEY|TOKEN|SECRET|PASSWORD)$/i;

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
  const { hidden, kept, restored, listing } = JSON.parse(readFileSync(file, "utf8"));

  // Node has a list of pairs here, and Bun an object under a symbol.
  const symbol = Object.getOwnPropertySymbols(options).find((each) => /env/i.test(each.description));
  const given = symbol ? Object.entries(options[symbol]) : options.envPairs.map((pair) => pair.split(/(?<=.)=(.*)/s, 2));
  const isKept = (name) => !hidden.includes(name.toUpperCase()) && (!LIKE_A_KEY.test(name) || RegExp(kept, "i").test(name));
  const pairs = given.map(([name, value]) => [name, restored[name] ?? value]).filter(([name]) => isKept(name));
  options.envPairs = pairs.map((pair) => pair.join("="));
  if (symbol) options[symbol] = Object.fromEntries(pairs);

  const isMasked = existsSync(join(__dirname, "on"));
  const secrets = isMasked ? JSON.parse(execFileSync(listing[0], listing.slice(1), { windowsHide: true })) : [];
  const result = spawn.call(this, options);
  for (const stream of secrets.length ? [this.stdout, this.stderr] : []) if (stream) mask(stream, secrets);
  return result;
};

// OpenCode takes it only as a plugin.
module.exports = { id: "deputize", server: async () => ({}), setup() {} };

// Bytes are handled as Latin-1 text. An ending that the next chunk could make a secret is held back.
function mask(stream, texts) {
  const secrets = texts.map((text) => Buffer.from(text).toString("latin1"));
  const push = stream.push.bind(stream);
  let held = "";
  stream.push = (chunk) => {
    const whole = held + Buffer.from(chunk ?? "").toString("latin1");
    const text = secrets.reduce((rest, secret) => rest.replaceAll(secret, "[hidden]"), whole);
    let cut = chunk === null ? text.length : Math.max(0, text.length - secrets[0].length);
    while (!secrets.some((secret) => secret.startsWith(text.slice(cut)))) cut++;
    held = text.slice(cut);
    const wantsMore = cut ? push(Buffer.from(text.slice(0, cut), "latin1")) : push(Buffer.alloc(0));
    return chunk === null ? push(null) : wantsMore;
  };
}
