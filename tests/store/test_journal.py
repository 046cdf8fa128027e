import json
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdlab.errors import TdlabError
from tdlab.store.journal import MAX_JOURNAL_BYTES, Event, Journal, read_journal, write_journal
from tdlab.store.session import open_session

values = st.none() | st.integers(-(2**40), 2**40) | st.floats(-1e9, 1e9) | st.text(max_size=8)
events = st.builds(
    Event,
    name=st.text(max_size=8),
    code=st.integers(0, 127),
    time=st.floats(0, 1e9),
    fields=st.dictionaries(st.sampled_from(["key", "left", "rt"]), values),
)


@given(st.lists(events, max_size=5), st.floats(0, 1), st.sampled_from([b"", b"\0" * 9]))
def test_a_torn_last_line_is_mended_and_all_before_it_kept(tmp_path, written, cut, padding):
    path = tmp_path / "events.jsonl"
    write_journal(path, written)
    whole = path.read_bytes()
    torn = whole[: int(cut * len(whole))]
    path.write_bytes(torn + padding)
    with closing(Journal(path, launch=2)) as journal:
        journal.append(Event("resume", 4, 1.0))
    *kept, last = read_journal(path)
    assert kept == written[: len(kept)]
    assert len(kept) >= torn.count(b"\n")
    assert (last.name, last.launch) == ("resume", 2)
    assert all(json.loads(line) for line in path.read_bytes().split(b"\n")[:-1])


@given(st.sampled_from(["seq", "time", "event", "code", "block"]), st.none() | st.lists(values))
def test_damage_before_the_last_line_is_named(tmp_path, field, value):
    line = Event("cue", 22, 1.0).line()
    path = tmp_path / "events.jsonl"
    path.write_text("\n".join([line, json.dumps(json.loads(line) | {field: value}), line]))
    with pytest.raises(TdlabError, match=r"events\.jsonl, line 2"):
        read_journal(path)


def test_a_write_that_fails_for_a_while_leaves_no_hole(tmp_path):
    resource = pytest.importorskip("resource")
    path, usual = tmp_path / "events.jsonl", resource.getrlimit(resource.RLIMIT_FSIZE)
    path.touch()
    with closing(Journal(path, launch=1)) as journal:
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, usual[1]))
        try:
            journal.append(Event("cue", 22, 1.0))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        journal.append(Event("second_pair", 30, 2.0))
        with pytest.raises(TdlabError, match="--resume"):
            journal.check()
    assert [event.name for event in read_journal(path)] == ["cue", "second_pair"]


def test_a_journal_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "events.jsonl").open("wb") as file:
        file.truncate(MAX_JOURNAL_BYTES + 1)
    with pytest.raises(TdlabError, match="past the limit"):
        read_journal(tmp_path / "events.jsonl")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 99}', "Upgrade tdlab"),
        ("{", "not valid JSON"),
        ('{"format": 1}', "task: Field"),
    ],
)
def test_a_session_file_that_cannot_be_read_is_refused_by_cause(tmp_path, text, cause):
    (tmp_path / "session.json").write_text(text)
    with pytest.raises(TdlabError, match=cause):
        open_session(tmp_path)
