"""Fuzzes the parsers of port names, handshakes and frames under ASan and UBSan.

WEFTTEST_FUZZ_SECONDS asks for a longer run with a new seed.
"""

import os
import re
import struct

import pytest

BANNER = b"WEFT\2\0\0\0"
# The first byte picks the parser.
SEEDS = [
    b"\0" + f"weft2:{1:016}:{2:016}:{3:032},127.0.0.1:7001,fd00::1:65535".encode(),
    b"\0localhost:38161",
    b"\1" + BANNER + struct.pack("=Q", 300),
    b"\1MARK\3\0\0\0hi\0",
    b"\x22" + BANNER + bytes(64),
    b"\xfe" + BANNER + struct.pack("=QiI", 1, 0, 1) + bytes(48),
    b"\x13" + struct.pack("=II16x", 0, 3) + b"abc" + struct.pack("=II16x", 2, 0),
    b"\x07" + struct.pack("=II12xi", 0, 2500, 1) + bytes(2500),
]
SOURCES = [
    "test/fuzz/gateway.cpp", "core/runtime/secret.cpp",
    *(f"core/base/{name}.cpp" for name in ("descriptor", "error", "words")),
    *(f"transports/net/{name}.cpp"
      for name in ("acceptor", "address", "frame_reader", "poller", "reactor", "socket")),
    *(f"transports/gateway/{name}.cpp" for name in ("authenticator", "contact", "formats")),
]


@pytest.mark.slow
def test_parsers_survive_any_bytes(source, prefix, run, tmp_path):
    (tmp_path / "all.cpp").write_text("".join(f'#include "{file}"\n' for file in SOURCES))
    # The rest, such as DSS, which has its own fuzzer, comes from the build.
    run("clang++-19", "-std=c++20", "-gline-tables-only", "-fsanitize=fuzzer,address,undefined",
        "-fsanitize-address-use-after-return=never", "-fno-sanitize-recover=all",
        "-ffunction-sections", "-Wl,--gc-sections", "-I", source, "-o", "fuzz", "all.cpp",
        source / "datatypes/text.cpp", prefix / "datatypes/dss/libdss.a", "-lsodium",
        cwd=tmp_path, timeout=900)
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(SEEDS):
        (corpus / str(number)).write_bytes(seed)
    seconds = int(os.environ.get("WEFTTEST_FUZZ_SECONDS", 0))
    length = [f"-max_total_time={seconds}"] if seconds else ["-seed=20261226", "-runs=20000"]
    result = run(tmp_path / "fuzz", "-max_len=4096", "-malloc_limit_mb=1", *length, corpus,
                 cwd=tmp_path, timeout=seconds + 300)
    print(*result.stderr.splitlines()[-1:])
    assert re.search(r"^Done \d+ runs", result.stderr, re.M)
