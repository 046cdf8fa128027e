"""The marker ports, as seen from a second network namespace. Neither has a way out."""

import json
import shutil
import subprocess
import sys

import pytest

# The neighbour is a second namespace, at the far end of a virtual cable.
OPEN_MARKERS = """
import json, os, subprocess, sys
from xml.etree import ElementTree
from tdlab.rig.markers.outlets import Markers

def ip(words):
    subprocess.run(["ip", *words.split()], check=True)

network, visitor = sys.argv[1:]
ip("link set lo up")
markers = Markers("0", network)
infos = [ElementTree.fromstring(o.get_info().as_xml()) for o in (markers._codes, markers._events)]
ports = [info.findtext(port) for info in infos for port in ("v4data_port", "v4service_port")]
pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
neighbour = subprocess.Popen(["unshare", "-n", sys.executable, "-c", visitor, *ports], **pipes)
neighbour.stdout.readline()
ip(f"link add name near type veth peer name far netns {neighbour.pid}")
ip("address add 192.0.2.1/24 dev near")
ip("link set near up")
reached = json.loads(neighbour.communicate("\\n")[0])

local = "import pylsl; pylsl.StreamInlet(pylsl.resolve_byprop('name', 'tdlab-codes', 1, 20)[0])"
subprocess.run([sys.executable, "-c", local + ".time_correction(20)"], check=True)
subprocess.run([sys.executable, "-c", local + ".open_stream(20)"], check=True)
print(json.dumps([markers.is_private, reached]))
"""
VISIT = """
import json, socket, subprocess, sys

print(flush=True)
input()
for words in ("address add 192.0.2.2/24 dev far", "link set far up"):
    subprocess.run(["ip", *words.split()], check=True)
reached = []
for port, kind in zip(sys.argv[1:], [socket.SOCK_STREAM, socket.SOCK_DGRAM] * 2):
    with socket.socket(type=kind) as line:
        line.settimeout(20)
        try:
            line.connect(("192.0.2.1", int(port)))
            if kind == socket.SOCK_DGRAM:
                line.send(b"LSL:timedata\\r\\n1 0.0\\r\\n")
                line.recv(1000)
            reached.append(True)
        except ConnectionRefusedError:
            reached.append(False)
print(json.dumps(reached))
"""
OWN_NETWORK = ["unshare", "--map-root-user", "--net"]


@pytest.mark.parametrize("network", ["machine", "lab"])
def test_another_computer_reaches_the_markers_only_on_the_labs_network(network, monkeypatch):
    cable = [*OWN_NETWORK, "ip", "link", "add", "type", "veth"]
    if not shutil.which("unshare") or subprocess.run(cable, capture_output=True).returncode:
        pytest.skip("needs unshare, ip, and permission to make network namespaces")
    # The local program has liblsl's defaults, as a lab's recorder does.
    monkeypatch.delenv("TDLAB_LSL_SESSION")
    command = [*OWN_NETWORK, sys.executable, "-c", OPEN_MARKERS, network, VISIT]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    is_private, reached = json.loads(done.stdout.splitlines()[-1])
    assert (is_private, reached) == (network == "machine", [network == "lab"] * 4)
