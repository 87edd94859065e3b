"""Keyword arguments as the words that the library and the daemon read."""

from collections.abc import Mapping
from fractions import Fraction
from urllib.parse import quote

Value = str | int | float | bool | Fraction | tuple[int, int] | None


def spell(key: str, value: Value) -> str:
    if value is None or value is False:
        return "off"
    if value is True:
        return "on"
    if isinstance(value, tuple) and key != "size":
        raise ValueError(f'only size takes a tuple: give {key} as text, as in crop="640x480+100+0"')
    text = "x".join(map(str, value)) if isinstance(value, tuple) else str(value)
    if key == "caption":
        return quote(text)
    if " " in text or not text.isprintable():
        raise ValueError(f"{key} must be one word, with no blanks")
    return text


def words(keys: Mapping[str, Value]) -> str:
    """Each as " key=value"."""
    return "".join([f" {key}={spell(key, value)}" for key, value in keys.items()])
