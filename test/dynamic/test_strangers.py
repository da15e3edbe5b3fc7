"""What is not a client neither delays nor harms one. The handshake is written here afresh."""

import hashlib
import hmac
import re
import socket
import struct
import time
from contextlib import ExitStack, suppress

import pytest

BANNER = b"WEFT" + struct.pack("=I", 2)
REFUSED, WELCOME = 0, 2


def over_tcp(port):
    """The name without its local socket."""
    return re.sub(r":\w{16}(:\w{32})", rf":{0:016}\1", port)


def at(port, listener):
    return over_tcp(port).split(",")[0] + f",127.0.0.1:{listener.getsockname()[1]}"


def call(port):
    address, number = port.split(",")[1].split(":")
    assert address == "127.0.0.1"
    return socket.create_connection((address, int(number)), timeout=60)


def proof_for(challenge, port):
    secret = port.split(",")[0][-32:]
    key = struct.pack("=QQ", int(secret[:16], 16), int(secret[16:], 16))
    body = BANNER + struct.pack("=QiI", 7, 0, 0) + bytes(16)
    return body + hmac.digest(key, b"weft proof\0" + challenge + body, hashlib.sha256)


def read(stream, size):
    return stream.recv(size, socket.MSG_WAITALL)


def verdict(stream):
    return struct.unpack("=Q32x", read(stream, 40))[0]


def is_dropped(stream):
    with suppress(ConnectionResetError):
        while stream.recv(4096):
            pass
    return True


@pytest.fixture
def server(puppet):
    """Waits in an accept."""
    started = puppet(env={"WEFT_TCP_TIMEOUT": "2"})
    started.port = started("open")
    started.idle_descriptors = started.descriptors()
    started.tell("accept", started.port)
    return started


def check_serves(server, client):
    far = client("connect", over_tcp(server.port))
    client("send", far, "2a")
    assert server("recv", server.hear(), 5, 1) == "5 1 2a"


def test_junk_wrong_secrets_and_replays_are_dropped(server, puppet):
    for junk in (b"GET / HTTP/1.1\r\n\r\n", bytes(range(256)) * 64, b"WEFT\2\0\0\0"):
        with call(server.port) as stream:
            stream.sendall(junk)
            assert is_dropped(stream)
    with call(server.port) as stream:
        recorded = proof_for(read(stream, 24), server.port)
        stream.sendall(recorded)
        assert verdict(stream) == WELCOME
    with call(server.port) as stream:
        read(stream, 24)
        stream.sendall(recorded)
        assert verdict(stream) == REFUSED and is_dropped(stream)

    client = puppet()
    wrong = re.sub(r"\w{32}", "0" * 32, server.port)
    for name in (wrong, over_tcp(wrong)):
        assert "secret" in client("connect", name, outcome="PORT")
    check_serves(server, client)


@pytest.mark.parametrize("heading", [b"", b"not a heading at all", BANNER + b"\xff" * 8])
def test_a_proved_caller_that_goes_no_further_is_passed_over(server, puppet, heading):
    with call(server.port) as stream:
        stream.sendall(proof_for(read(stream, 24), server.port))
        assert verdict(stream) == WELCOME
        stream.sendall(heading)
        assert is_dropped(stream)
    check_serves(server, puppet())


def test_silent_callers_are_limited_in_number_and_time(server, puppet):
    client = puppet()
    with ExitStack() as stack:
        silent = [stack.enter_context(call(server.port)) for _ in range(300)]
        for stream in silent[1::2]:
            with suppress(OSError):
                stream.sendall(BANNER + bytes(20))
        assert len(read(silent[-1], 24)) == 24
        start = time.monotonic()
        assert server.descriptors() <= server.idle_descriptors + 130
        check_serves(server, client)
        server.tell("accept", server.port)
        assert all(map(is_dropped, silent))
        assert 1 < time.monotonic() - start < 20


def test_another_version_is_refused_with_both_named(server, puppet):
    client = puppet()
    both = r"version 3\b.*version 2\b"
    assert re.search(both, client("connect", server.port.replace("weft2", "weft3"), outcome="PORT"))
    with socket.create_server(("127.0.0.1", 0)) as newer:
        newer.settimeout(0.05)
        client.tell("connect", at(server.port, newer))
        while not client.has_answer(0):
            with suppress(TimeoutError), newer.accept()[0] as stream:
                stream.sendall(b"WEFT" + struct.pack("=I", 3))
        assert re.search(both, client.hear("PORT"))


def test_a_listener_that_says_nothing_gives_the_timeout(server, puppet):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        assert "in time" in puppet()("connect", at(server.port, mute), "timeout=0.2",
                                     outcome="PORT")


def test_damaged_names_are_refused(server, puppet):
    client = puppet()
    for name in ("", "127.0.0.1:80", "weft2", server.port[:50], server.port + ",",
                 server.port + " more", server.port.replace(":", ":g", 1), "x" * 2000):
        assert "is not a port name" in client("connect", name, outcome="PORT")
    check_serves(server, client)
