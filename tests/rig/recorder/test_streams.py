from types import SimpleNamespace

import pytest

from tdlab.errors import TdlabError
from tdlab.rig.lsl import connect
from tdlab.rig.recorder.sources import Identity, Wanted, choose
from tests.rig.sender import eeg_outlet


def test_of_several_amplifiers_only_a_name_or_a_source_id_picks_one():
    lsl, outlets = connect(), [eeg_outlet(name) for name in ("twin", "twin", "it's [mine]")]
    found = lsl.resolve_byprop("type", "EEG", minimum=3, timeout=30)

    def chosen(name):
        return choose(lsl, found, Wanted(name, "eeg"), "machine").identity().source_id

    with pytest.raises(TdlabError, match=r'3 LSL streams are of type "eeg".*stream_name'):
        chosen("")
    with pytest.raises(TdlabError, match='2 LSL streams are named "twin"'):
        chosen("twin")
    with pytest.raises(TdlabError, match=r'No LSL stream named "twine".*one of these.*"twin"'):
        chosen("twine")
    ids = [outlet.get_info().source_id() for outlet in outlets]
    assert (chosen(ids[1]), chosen("it's [mine]")) == (ids[1], ids[2])
    outlets.clear()


@pytest.mark.parametrize(
    ("changes", "taken"),
    [
        ({}, True),  # restarted under a new source ID
        ({"source_id": "serial-1", "created_at": 3.0}, True),  # its computer was rebooted
        ({"uid": "first", "created_at": 50.0}, True),  # it was only frozen
        ({"created_at": 80.0}, False),  # a twin that ran beside it
        ({"hostname": "next-room"}, False),
        ({"name": "other"}, False),
    ],
)
def test_a_lost_amplifier_is_replaced_only_by_itself(changes, taken):
    lost = Identity("amplifier", "booth", "serial-1", "first", last_seen=100.0)
    fields = {"name": "amplifier", "hostname": "booth", "source_id": "new", "uid": "second"}
    fields |= {"created_at": 120.0} | changes
    info = SimpleNamespace(**{name: lambda value=value: value for name, value in fields.items()})
    assert Wanted(kind="EEG", identity=lost).matches(info) == taken
