import base64

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sluicegate.text import codecs

ENCODERS = [
    (codecs.decode_base64, lambda data: base64.b64encode(data).decode()),
    (codecs.decode_base64, lambda data: base64.urlsafe_b64encode(data).decode().rstrip("=")),
    (codecs.decode_base64, lambda data: base64.encodebytes(data).decode()),
    (codecs.decode_base32, lambda data: base64.b32encode(data).decode()),
    (codecs.decode_base32, lambda data: base64.b32encode(data).decode().lower()),
    (codecs.decode_hex, bytes.hex),
    (codecs.decode_hex, lambda data: data.hex(":").upper()),
    (codecs.decode_binary, lambda data: " ".join(f"{byte:08b}" for byte in data)),
]


@pytest.mark.parametrize(("decode", "encode"), ENCODERS)
@settings(max_examples=40, derandomize=True, deadline=None)
@given(data=st.binary(max_size=90), cut=st.integers(0, 200))
def test_a_run_decodes_and_so_does_its_beginning(decode, encode, data, cut):
    assert decode(encode(data)) == data
    assert data.startswith(decode(encode(data)[:cut]))


def test_prefixed_hex_and_unpadded_binary():
    assert codecs.decode_hex("0x48, 0x69") == codecs.decode_hex(r"\x48\x69") == b"Hi"
    assert codecs.decode_binary("1001000 100000 1101001") == b"H i"


def test_skipping_digits_realigns_a_run():
    assert codecs.decode_base64("xSGVsbG8h", skip=1) == b"Hello!"


@pytest.mark.parametrize(
    "run", [".... .. / -.-- --- ..-", ".... ..   -.-- --- ..-", "···· ·· | −·−− −−− ··−"]
)
def test_morse(run):
    assert codecs.decode_morse(run) == "hi you"


def test_ciphers_change_only_ascii_letters():
    assert codecs.shift("Héllo, Z9", 13) == "Uéyyb, M9"
    assert codecs.shift(codecs.shift("Hello", 3), -3) == "Hello"
    assert codecs.atbash("Abz é") == "Zya é"


def test_invisible_alphabets():
    assert codecs.decode_tags("a\U000e0048\U000e0069\U000e007f") == "Hi"
    assert codecs.decode_selectors("😀\ufe0a\U000e0138") == b"\nH"


@pytest.mark.parametrize(
    ("character", "plain"),
    [("\u200b", ""), ("\u0301", ""), ("Ａ", "A"), ("ᴀ", "a"), ("🅰", "A"), ("é", "é"), ("\ufdfa", "\ufdfa")],
)
def test_plain_character(character, plain):
    assert codecs.plain_character(character) == plain
