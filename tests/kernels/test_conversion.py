import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from natmal.kernels.text.conversion import decode_lines, lower_ascii


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("@AZ[\n가😀")))
def test_conversions_agree_with_python(text):
    data = np.frombuffer(text.encode(), np.uint8)
    lowered, codes = np.empty_like(data), np.empty(len(data), np.uint32)
    lower_ascii(data, lowered)
    assert lowered.tobytes() == text.encode().lower()
    assert codes[: decode_lines(data, codes)].tolist() == list(map(ord, text.replace("\n", "\0")))
