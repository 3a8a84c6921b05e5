from deputize.agents.acp.messages import ToolNews


def test_a_call_with_malformed_parts_is_still_read():
    news = ToolNews.model_validate(
        {
            "toolCallId": "1",
            "title": {"not": "text"},
            "locations": [None, {"path": "a.txt", "line": -1}, {"path": 7}],
            "content": [
                "x",
                {"type": "diff", "path": "b.txt"},
                {"type": "content", "content": {"text": "hi"}},
            ],
            "rawInput": {"command": "rm a.txt"},
            "_meta": [],
        }
    )

    assert (news.title, news.meta, news.raw_input) == (None, None, {"command": "rm a.txt"})
    assert (news.paths, news.texts) == (["a.txt", "b.txt"], ["", "hi"])
