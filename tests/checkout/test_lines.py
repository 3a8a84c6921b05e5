"""Merging texts."""

from hypothesis import given
from hypothesis import strategies as st

from deputize.checkout.lines import has_markers, merge_text

texts = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "d"]), max_size=8).map("".join).map(str.encode)
edits = st.dictionaries(st.integers(0, 11), st.sampled_from(["replace", "delete", "add"]), max_size=5)


@given(texts, texts)
def test_one_edit_or_the_same_edit_twice_gives_that_edit(base, edited):
    for ours, theirs in ((base, edited), (edited, base), (edited, edited)):
        assert merge_text(base, ours, theirs) == (edited, True)


@given(edits, edits)
def test_a_merge_loses_no_line_of_either_side_and_a_clean_one_revives_none(ours, theirs):
    def edited(name, changes):
        new = {"replace": "{0} {1}\n", "delete": "", "add": "line {1}\n{0} {1}\n", None: "line {1}\n"}
        return "".join(new[changes.get(number)].format(name, number) for number in range(12)).encode()

    base, one, other = edited("", {}), edited("ours", ours), edited("theirs", theirs)
    merged = merge_text(base, one, other)
    old, first, second, result = (set(text.splitlines()) for text in (base, one, other, merged.content))

    assert (first | second) - old <= result
    assert has_markers(merged.content) != merged.is_clean
    if merged.is_clean:
        assert result == (first | second) - old | (old & first & second)
        assert len(merged.content.splitlines()) == len(result)
    assert merged.is_clean or not all(abs(a - b) > 1 for a in ours for b in theirs)


def test_lines_that_both_sides_add_in_one_place_conflict():
    assert not merge_text(b"a\nb\n", b"a\nours\nb\n", b"a\ntheirs\nb\n").is_clean
    assert not merge_text(b"a\nb\n", b"A\nnew\nb\n", b"a\nnew\nb\n").content.count(b"new\nnew")
