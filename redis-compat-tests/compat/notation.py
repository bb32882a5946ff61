"""Commands and replies as one line of text. Different replies never share a text."""

import codecs
import hashlib
import re
from typing import List

from .resp import BLOBS, Command, Reply

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_WORD = re.compile(rf"({_QUOTED})(?:\*(\d+))?|(\S+)")
_RANGE = re.compile(r"(.*)\{(-?\d+)\.\.(-?\d+)\}(.*)")
_RESP2_NULL = re.compile(rf"({_QUOTED})|\bnil(?:-array)?")
_BARE = re.compile(rb"[!#-\[\]-~]+")
_PRINTABLE = re.compile(rb"[ -~]*[!-~]")
_ESCAPES = {ord('"'): '\\"', ord("\\"): "\\\\", 10: "\\n", 13: "\\r", 9: "\\t"}
_BYTE_TEXT = [_ESCAPES.get(b, chr(b) if 32 <= b < 127 else f"\\x{b:02x}") for b in range(256)]
_LONGEST_LINE = 1000


def quote(data: bytes) -> str:
    return '"' + "".join(_BYTE_TEXT[byte] for byte in data) + '"'


def parse_words(text: str) -> List[bytes]:
    """Reads bare words, "quoted\\x00" ones, repeats ("ab"*500) and ranges (item{1..500})."""
    words = []
    for quoted, repeat, bare in _WORD.findall(text):
        if quoted:
            word = codecs.decode(quoted[1:-1], "unicode_escape").encode("latin-1")
            words.append(word * int(repeat or 1))
        elif match := _RANGE.fullmatch(bare):
            prefix, first, last, suffix = match.groups()
            words += [f"{prefix}{n}{suffix}".encode() for n in range(int(first), int(last) + 1)]
        else:
            words.append(bare.encode())
    return words


def format_command(command: Command) -> str:
    """Abbreviates long words and long commands: this text is for people."""

    def word(data: bytes) -> str:
        if len(data) > 80:
            return f"{quote(data[:16])}...({len(data)} bytes)"
        return data.decode() if _BARE.fullmatch(data) else quote(data)

    rest = f" ...({len(command)} words)" if len(command) > 24 else ""
    return " ".join(map(word, command[:24])) + rest


def format_reply(reply: Reply) -> str:
    """A very long reply is cut short, and ends with a digest of the whole."""
    if reply.kind in "+-" and _PRINTABLE.fullmatch(reply.value) and reply.value[:1] != b'"':
        return reply.kind + reply.value.decode()
    text = _format_nested(reply)
    if len(text) <= _LONGEST_LINE:
        return text
    return f"{text[:60]}... sha256:{hashlib.sha256(text.encode()).hexdigest()[:16]}"


def _format_nested(reply: Reply) -> str:
    kind, value = reply
    if value is None:
        return "nil" if kind == "$" else "nil-array"
    if reply == ("_", b""):
        return "null"
    if reply.is_aggregate:
        items = " ".join(map(_format_nested, value))
        return {"*": "[%s]", "%": "{%s}", "~": "~[%s]", ">": ">[%s]"}[kind] % items
    if kind in BLOBS or kind in "+-" or not _BARE.fullmatch(value):
        return ("" if kind == "$" else kind) + quote(value)
    return kind + value.decode()


def with_resp3_nulls(text: str) -> str:
    """What a RESP2 reply reads as in RESP3, if only its nulls differ."""
    if text.startswith(("+", "-")):
        return text
    return _RESP2_NULL.sub(lambda match: match[1] or "null", text)
