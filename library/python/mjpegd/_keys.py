"""Keyword arguments as the words that the library and the daemon read."""

from collections.abc import Mapping
from fractions import Fraction
from numbers import Rational, Real
from urllib.parse import quote

Value = str | int | float | bool | Fraction | tuple[int, int] | None

_JOINERS = {"size": "x", "levels": "-"}


def _plain(value: object) -> str:
    """Writes 85.0 as 85, since sliders and arithmetic give floats where integers are meant."""
    if isinstance(value, Real) and not isinstance(value, Rational) and float(value).is_integer():
        return str(int(float(value)))
    return str(value)


def spell(key: str, value: Value) -> str:
    if value is None or value is False:
        return "off"
    if value is True:
        return "on"
    if isinstance(value, tuple) and key not in _JOINERS:
        raise ValueError(f"only size and levels take a tuple: give {key} as text, as in "
                         'crop="640x480+100+0"')
    if key == "caption":
        return quote(str(value))
    text = _JOINERS[key].join(map(_plain, value)) if isinstance(value, tuple) else _plain(value)
    if " " in text or not text.isprintable():
        raise ValueError(f"{key} must be one word, with no blanks")
    return text


def words(keys: Mapping[str, Value]) -> str:
    """Joins the keys, each as " key=value"."""
    return "".join([f" {key}={spell(key, value)}" for key, value in keys.items()])
