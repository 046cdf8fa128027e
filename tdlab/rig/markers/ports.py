"""LSL outlets whose ports are closed to other computers, where the system allows."""

import os
import socket
import sys
from typing import Any
from xml.etree import ElementTree

import psutil

from tdlab.rig import lsl


def open_outlet(info: Any, network: str) -> tuple[Any, bool]:
    """The outlet, and whether only this machine can connect to it."""
    outlet = lsl.connect(network).StreamOutlet(info)
    return outlet, network == "machine" and _bind_to_loopback(outlet)


def _bind_to_loopback(outlet: Any) -> bool:
    """liblsl listens on every interface, and has no setting for that.

    Linux can tie a socket to one interface even while it listens; before 5.7, only for root.
    """
    if sys.platform != "linux":
        return False
    described = ElementTree.fromstring(outlet.get_info().as_xml())
    ports = {
        (socket.SOCK_STREAM, int(described.findtext("v4data_port", "0"))),
        (socket.SOCK_DGRAM, int(described.findtext("v4service_port", "0"))),
    }
    try:
        listening = [
            found.fd
            for found in psutil.Process().net_connections("inet4")
            if not found.raddr and (found.type, found.laddr.port) in ports
        ]
        for descriptor in listening:
            with socket.socket(fileno=os.dup(descriptor)) as port:
                port.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    except (OSError, psutil.Error):
        return False
    return len(listening) == len(ports)
