"""Results and cells as values that JSON can hold."""

import base64
import datetime
import json
import math
from collections.abc import Mapping
from typing import Any

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def plain(value: Any) -> Any:
    """Convert a value, and all that it contains, to JSON's types.

    Arrays become lists, and a number that is not finite becomes None. Dates are in ISO 8601. Bytes become their
    text if they are UTF-8, and Base64 otherwise. Decimals become strings, which keep every digit.
    """
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {plain(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return base64.b64encode(value).decode()
    return str(value)


def json_text(value: Any) -> str:
    """A value as valid JSON on one line."""
    try:
        return _ENCODER.encode(value)
    except (TypeError, ValueError):  # most values need no conversion, which would double the time
        return _ENCODER.encode(plain(value))
