import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp.shared.inbound import decode_header_value

from deputize.bridge import wire
from deputize.bridge.exchange import modern_headers
from deputize.limits import MAX_MESSAGE_BYTES

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.just("2.0"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=5), inner, max_size=2),
    max_leaves=4,
)
near_misses = st.dictionaries(st.sampled_from(["jsonrpc", "id", "method", "params", "result"]), values)


@given(st.binary() | near_misses.map(wire.encode))
def test_any_line_is_a_message_or_gets_an_error(line):
    parsed = wire.parse(line)

    if isinstance(parsed, wire.Malformed):
        assert json.loads(wire.encode(parsed.reply))["error"]["code"] in (-32700, -32600)
    else:
        assert json.loads(parsed.line)["jsonrpc"] == "2.0"


@given(st.text())
def test_any_name_makes_a_safe_header_that_the_sdk_reads_back(name):
    header = modern_headers(wire.Message(b"", 1, "tools/call", {"name": name}), "2026-07-28")["Mcp-Name"]

    assert header.isascii()
    assert header.isprintable()
    assert decode_header_value(header) == name


@pytest.mark.parametrize(
    ("before", "after", "request_id"),
    [
        (b'{"jsonrpc":"2.0","id":7,"params":{"id":1,"x":"', b'"}}', 7),
        (b'{"params":{"id":1,"x":"', b'"},"jsonrpc":"2.0","id":"a-7"}', "a-7"),
        (b'{"params":{"x":"', b'","id":1}}', None),
    ],
)
def test_an_oversized_line_is_refused_under_its_own_id_and_the_next_is_read(before, after, request_id):
    stream = before + b"x" * 2 * MAX_MESSAGE_BYTES + after + b'\n{"jsonrpc":"2.0","method":"next"}\n'

    refused, following = wire.read_messages(io.BytesIO(stream))

    assert refused.reply["id"] == request_id
    assert "4 MiB" in refused.reply["error"]["message"]
    assert following.method == "next"


@pytest.mark.parametrize("line", [b"{oops", b"\xff\xfe", b"[]", b'{"id":1}', b"[" * 100_000], ids=range(5))
def test_a_malformed_line_gets_an_error_and_the_bridge_goes_on(sandbox, line):
    host = sandbox.bridge()
    host.write(line + b"\n")

    assert host.receive()["error"]["code"] in (-32700, -32600)
    assert host.request("ping")["result"] == {}


def test_input_may_have_a_bom_and_crlf_and_output_is_utf8_with_lf_under_any_code_page(service):
    host = service.bridge(env={"PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0"})
    call = {"jsonrpc": "2.0", "id": "一", "method": "tools/call"}
    call["params"] = {"name": "task_get", "arguments": {"taskId": "任务🙂"}}
    host.write(b"\r\n" + json.dumps(call, ensure_ascii=False).encode("utf-8-sig") + b"\r\n")

    line = host.lines.get(timeout=60)

    assert line.endswith(b"}\n")
    assert "任务🙂" in line.decode()
    assert json.loads(line)["id"] == "一"
