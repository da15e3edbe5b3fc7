"""weft-dss, and through it the bytes of every type."""

import csv
import json
import struct
from pathlib import Path

import pytest

VECTORS = Path(__file__).parent / "vectors"
MODES = [(dialect, mode) for dialect in ("2014", "4.1") for mode in ("described", "nondescribed")]


def rows(dialect, mode):
    """The references' own output. Buffers that users have stored look like this, so rows are only
    ever added."""
    with (VECTORS / f"{dialect}.tsv").open() as file:
        table = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        found = [row for row in table if row["mode"] == mode]
    assert len(found) > 100
    return found


@pytest.fixture(scope="module")
def dss(run):
    def convert(verb, types, *arguments, dialect="4.1", mode="nondescribed", **options):
        result = run("weft-dss", verb, "--dialect", dialect, "--mode", mode,
                     *([] if types is None else ["--types", types]), *arguments, **options)
        assert not (result.stdout if result.returncode else result.stderr)
        return result.stderr if result.returncode else result.stdout
    return convert


def same(given, decoded):
    """Equality, but for the digits that reals lose and the types that nested buffers lose."""
    if isinstance(given, dict):
        return ("mode" in given and list(decoded) == ["hex"]) or (
            list(given) == list(decoded) and same(list(given.values()), list(decoded.values())))
    if isinstance(given, list):
        return len(given) == len(decoded) and all(map(same, given, decoded))
    if isinstance(given, str) and given != decoded:
        return float(decoded) == pytest.approx(float(given), rel=1e-7, abs=1e-6)
    return type(given) is type(decoded) and given == decoded


@pytest.mark.parametrize("dialect, mode", MODES)
def test_every_vector_encodes_and_decodes(dss, dialect, mode):
    def convert(verb, types, text):
        return dss(verb, types, "--hex", text, dialect=dialect, mode=mode)

    for row in rows(dialect, mode):
        types, expected = row["type"], row["hex"].strip("-") + "\n"
        assert convert("encode", types, row["values"]) == expected, row["case"]
        decoded = convert("decode", types, row["hex"])
        assert same(json.loads(row["values"]), json.loads(decoded)), (row["case"], decoded)
        assert convert("encode", types, decoded) == expected, row["case"]
        if mode == "described":
            assert convert("decode", None, row["hex"]) == decoded, row["case"]


def test_raw_bytes_pass_through_standard_input_and_output(dss):
    raw = dss("encode", "INT,STRING", input=b'[[42],["hi"]]', text=False)
    assert raw == bytes.fromhex("00000001 09 0000002a 00000001 00000003 686900")
    assert dss("decode", "INT,STRING", input=raw, text=False) == b'[[42],["hi"]]\n'


@pytest.mark.parametrize("text", ["00000001 09 0000002A", "\ufeff0000\r\n0001090\t000002a\r\n\r\n"])
def test_hex_may_be_typed_freely(dss, text):
    assert dss("decode", "int", "--hex", input=text) == "[[42]]\n"


def test_an_empty_argument_is_an_empty_buffer(dss):
    assert dss("decode", None, "--hex", "", mode="described", input="zz") == "[]\n"


def test_a_string_that_is_not_utf8_survives(dss):
    decoded = dss("decode", "STRING", "--hex", "0000000100000003e97400")
    assert decoded == '[[{"hex":"e974"}]]\n'
    assert dss("encode", "STRING", "--hex", decoded) == "0000000100000003e97400\n"


@pytest.mark.parametrize("types, text, message", [
    ("INT", "0000000g", "offset 7 of the hex text: expected a hex digit, found 'g'"),
    ("INT", "000", "offset 3 of the hex text: expected the last byte's second digit"),
    ("INT", "0000", "offset 0: expected an item's count"),
    ("INT", "00000001 09 0000", "offset 5: expected integers (4 bytes)"),
    ("INT", "00000001 03 0000", "offset 4: expected a width byte"),
    ("INT", "ffffffff", "offset 0: expected an item's count, found -1"),
    ("INT64", "7fffffff 00", "offset 4: expected 2147483647 values of type INT64"),
    ("BYTE", "00000001 07 08", "offset 5: expected the end of the buffer"),
    ("STRING", "00000001 00000002 6869", "offset 9: expected the zero byte"),
    ("VALUE", "00000001 00000000 13", "offset 8: expected a type that a VALUE can hold"),
    ("INT33", "00", '"INT33" is not a type of this dialect; expected one of BYTE BOOL'),
    (None, "00", "expected --types"),
])
def test_bad_bytes_are_explained(dss, types, text, message):
    assert message in dss("decode", types, "--hex", text, status=1)


@pytest.mark.parametrize("types, text, message", [
    ("UINT", "09 00000001 06 09 0000002a", "offset 5: expected the tag of UINT (0x0b), found 0x06"),
    (None, "09 00000001 64 00", "offset 5: expected the tag of a built-in type"),
    (None, "09 00000001", "offset 5: expected a type's tag"),
    (None, "00000001 09", "offset 0: expected the tag of INT32"),
])
def test_bad_tags_are_explained(dss, types, text, message):
    assert message in dss("decode", types, "--hex", text, mode="described", status=1)


@pytest.mark.parametrize("types, text, offset, expected", [
    ("INT8", "[[1, 128]]", 5, "an integer from -128 to 127, found 128"),
    ("INT8,UINT64", "[[1],\n [-1]]", 8, "an integer from 0 to"),
    ("UINT64", "[[18446744073709551616]]", 2, "an integer"),
    ("INT", "[[1.5]]", 2, "an integer"),
    ("INT", "[1]", 1, "an array of values"),
    ("INT", "[[1],[2]]", 0, "an array that holds one array of values for each"),
    ("INT", "[[1,]]", 4, "valid JSON"),
    ("INT", "", 0, "valid JSON"),
    ("INT", "[[1]] 2", 6, "valid JSON"),
    ("INT", "[[1.5,01]]", 7, "valid JSON"),
    ("STRING", r'[["\ud800"]]', 8, "valid JSON"),
    ("NAME", '[[[1, 2, "\u00e9"]]]', 2, r'[jobid,vpid], found [1,2,"\u00e9"]'),
    pytest.param("INT", "[[" + "1," * 50000 + "1],[]]", 0,
                 "an array that holds one array of values for each of the 1 types, found [[1,1,",
                 id="long"),
    ("BUFFER", '[[{"values":[[true]],"types":["INT"],"mode":"described"}]]', 14, "an integer"),
    ("BOOL", "[[1]]", 2, "true or false"),
    ("DOUBLE", '[["1,5"]]', 2, "a number"),
    ("FLOAT", '[["1e39"]]', 2, "a number that fits"),
    ("STRING", r'[["a","a\u0000b"]]', 6, "a string with no zero byte"),
    ("VALUE", '[[["k","INT_ARRAY",[]]]]', 7, "the name of a type that a VALUE can hold"),
    ("VALUE", '[[["k","TIME",1]]]', 7, "the name of a type that a VALUE can hold"),
    ("PSTAT", '[[{"node":"' + "n" * 32 + '"}]]', 10, "at most 31 bytes"),
    ("BUFFER", '[[{"hex":"00","hex":"01"}]]', 14, "at most 100 members, each once"),
    ("BUFFER", '[[{"hex":"00","mood":1}]]', 21, 'no member "mood"'),
    pytest.param("INT", "[" * 1000000, 1024, "at most 1024 levels", id="deep"),
])
def test_bad_values_are_explained(dss, types, text, offset, expected):
    message = dss("encode", types, "--hex", input=text, status=1)
    assert f"offset {offset} of the JSON: expected {expected}" in message


def test_buffers_nest_up_to_the_limit(dss):
    def nested(depth):
        return ("[[" + '{"mode":"nondescribed","types":["BUFFER"],"values":[[' * depth
                + "]]}" * depth + "]]")

    expected = bytes(4)
    for _ in range(256):
        expected = struct.pack(">iBQ", 1, 15, len(expected)) + expected
    assert dss("encode", "BUFFER", "--hex", input=nested(256)) == expected.hex() + "\n"
    assert "at most 256 deep" in dss("encode", "BUFFER", input=nested(257), status=1)


def test_members_may_come_in_any_order(dss):
    members = [("mode", "described"), ("types", ["INT"]), ("values", [[5] * 30000])]
    in_order, backwards = (dss("encode", "BUFFER", "--hex", input=json.dumps([[dict(order)]]))
                           for order in (members, reversed(members)))
    assert in_order == backwards and in_order.endswith("00000005" * 30000 + "\n")


@pytest.mark.parametrize("escaped", [False, True])
def test_characters_may_straddle_the_pieces_that_are_read(dss, escaped):
    words = 'a\u00e9\u20ac\U0001f600\n"\\' * 100000
    raw = dss("encode", "STRING", input=json.dumps([[words]], ensure_ascii=escaped).encode(),
              text=False)
    assert raw[8:-1] == words.encode()
    assert dss("decode", "STRING", input=raw, text=False).decode() == json.dumps([[words]]) + "\n"


SIZE = 6_000_000
# What the program and its libraries take of the address space, with room to spare.
PROGRAM_SIZE = 12_000_000


def repeated(value, count):
    return "[" + ",".join([value] * count) + "]"


# Each gives the JSON of an item of about SIZE bytes.
LARGE_ITEMS = {
    "UINT8": lambda: repeated("7", SIZE),
    "NAME": lambda: repeated("[1,2]", SIZE // 8),
    "STRING, many": lambda: repeated('""', SIZE // 5),
    "STRING, one": lambda: '["' + r"\u0001" * SIZE + '"]',
    "BYTE_OBJECT": lambda: '["' + "ab" * SIZE + '"]',
    "VALUE, many": lambda: repeated('[null,"PTR",null]', SIZE // 5),
    "VALUE, one": lambda: '[["k","STRING_ARRAY",' + repeated('""', SIZE // 5) + "]]",
    "BUFFER": lambda: '[{"hex":"' + "ab" * SIZE + '"}]',
}


@pytest.mark.parametrize("name, flags", [*((name, []) for name in LARGE_ITEMS),
                                         ("BYTE_OBJECT", ["--hex"])])
def test_memory_stays_within_four_times_the_buffer(prefix, run, name, flags):
    def convert(verb, data):
        return run("prlimit", f"--as={4 * SIZE + PROGRAM_SIZE}", prefix / "bin/weft-dss", verb,
                   "--dialect", "2014", "--types", name.split(",")[0], *flags, input=data,
                   text=False).stdout

    values = f"[{LARGE_ITEMS[name]()}]\n".encode()
    packed = convert("encode", values)
    assert len(packed) == pytest.approx(SIZE * (2 if flags else 1), rel=0.01)
    survived = convert("decode", packed) == values
    assert survived


@pytest.mark.parametrize("verb", ["encode", "decode"])
def test_a_lack_of_memory_is_reported(prefix, run, verb):
    done = run("prlimit", f"--as={PROGRAM_SIZE}", prefix / "bin/weft-dss", verb, "--types",
               "STRING", input='[["' + "a" * PROGRAM_SIZE + '"]]', status=1)
    assert done.stderr.startswith("weft-dss: out of memory") and not done.stdout


def test_a_full_disk_is_reported(dss):
    with open("/dev/full", "w") as full:
        assert "cannot write" in dss("encode", "INT", "[[1]]", stdout=full, status=1)
