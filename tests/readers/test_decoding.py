import io
import random

import numpy as np
import pytest

from natmal import TextSource
from natmal.errors import InputError
from natmal.kernels.text.validation import is_plain_utf8
from natmal.readers import decoding

EDGE_BYTES = bytes.fromhex("00 41 7f 80 8f 90 9f a0 bb bf c0 c1 c2 df e0 e1 ed ef f0 f1 f4 f5 ff")
PIECES = ["a", "영화", "é", "😀", " ", "\t", "\n", "\r", "\r\n", "\ufeff"]


def is_plain_to_python(data):
    try:
        return "\ufeff" not in data.decode()
    except UnicodeDecodeError:
        return False


def test_the_kernel_validates_as_python_does():
    rng, verdicts = random.Random(0), set()
    for _ in range(20_000):
        middle = rng.choice([bytes(rng.choices(EDGE_BYTES, k=rng.randrange(5))), rng.choice(PIECES).encode()])
        data = b"x" * rng.choice([0, 1, 2, 100]) + middle + b"x" * rng.choice([0, 1, 2, 100])
        verdicts.add(verdict := is_plain_utf8(np.frombuffer(data, np.uint8)))
        assert verdict == is_plain_to_python(data), data
    assert verdicts == {True, False}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_both_forms_of_block_are_pythons_text_wherever_reads_end(encoding, monkeypatch):
    rng = random.Random(1)
    for _ in range(200):
        monkeypatch.setattr(decoding, "BLOCK", rng.randrange(1, 9))
        data = ("".join(rng.choices(PIECES, k=20)) + "끝").encode(encoding)
        expected = io.TextIOWrapper(io.BytesIO(data), encoding).read().replace("\ufeff", "") + "\n"
        first, second = (TextSource(io.BytesIO(data), encoding=encoding, prose=True) for _ in range(2))
        assert "".join(first.blocks()) == b"".join(second.encoded_blocks()).decode() == expected


@pytest.mark.parametrize("read", [TextSource.blocks, TextSource.encoded_blocks])
@pytest.mark.parametrize("damaged", [b"\xea\xb0 ", b"<b title='\xff'>bold</b>"])
def test_damage_is_placed_in_both_forms_of_block(read, damaged, tmp_path):
    path = tmp_path / "long.txt"
    path.write_bytes("배우의 연기가 <b>좋다</b>\r\n".encode() + "영화를 봤다\r\n".encode() * 150_000 + damaged)
    with pytest.raises(InputError, match=r"long\.txt, line 150002: not valid utf-8"):
        list(read(TextSource(path)))
