"""Reads what a real host showed its model of a tool's reply, from the request that the model got."""

import json

ALLOW_OUR_TOOLS = ("-c", 'mcp_servers.deputize.default_tools_approval_mode="approve"')
"""`codex exec` has nobody to ask, so it runs only read-only tools unless its user says this."""


def shown_text(request):
    """Return the latest tool result in a request of Claude Code's or Codex's."""
    body = json.loads(request)
    parts = body.get("input") or [
        part
        for message in body["messages"]
        if isinstance(message["content"], list)
        for part in message["content"]
    ]
    result = [part for part in parts if part.get("type") in ("function_call_output", "tool_result")][-1]
    said = result.get("output") or result["content"]
    return said if isinstance(said, str) else "\n".join(part["text"] for part in said)


def shown_data(request):
    """Return that result's JSON. Hosts put words of their own around it."""
    text = shown_text(request)
    assert "{" in text, text
    return json.JSONDecoder().raw_decode(text, text.index("{"))[0]
