import re
import shutil
import subprocess
import sys

import pytest

FIND_OWN_MARKERS = """
from tdlab.rig import lsl
from tdlab.rig.markers.outlets import Markers

markers = Markers("0", "machine")
assert lsl.connect().resolve_byprop("source_id", "tdlab-codes-0", 1, 20)
"""


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_lsl_sends_to_this_machine_alone(tmp_path):
    trace = ["strace", "-f", "-o", tmp_path / "trace", "-e", "trace=sendto,sendmsg,connect"]
    subprocess.run([*trace, sys.executable, "-c", FIND_OWN_MARKERS], check=True)
    addresses = re.findall(r'inet_(?:addr|pton)\([^"]*"([^"]+)"', (tmp_path / "trace").read_text())
    assert set(addresses) == {"127.0.0.1"}
