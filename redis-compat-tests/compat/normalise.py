"""Removes from a reply what Redis leaves unspecified, and nothing else.

A reply of another shape than the expected one, such as an error, passes through unchanged.
"""

from typing import Callable, List

from .resp import Reply

Normaliser = Callable[[Reply], Reply]


def exact(reply: Reply) -> Reply:
    return reply


def is_scan_page(reply: Reply) -> bool:
    return reply.is_aggregate and [item.is_aggregate for item in reply.value] == [False, True]


def groups(items: List[Reply], size: int) -> List[List[Reply]]:
    return [items[i : i + size] for i in range(0, len(items), size)]


def _sort(reply: Reply, size: int) -> Reply:
    if is_scan_page(reply):
        return Reply(reply.kind, [reply.value[0], _sort(reply.value[1], size)])
    if not reply.is_aggregate:
        return reply
    nested = any(item.is_aggregate for item in reply.value)
    ordered = sorted(groups(reply.value, 1 if nested else size), key=_sort_key)
    return Reply(reply.kind, [item for group in ordered for item in group])


def _sort_key(group: List[Reply]) -> bytes:
    value = group[0].value
    return value if isinstance(value, bytes) else repr(value).encode()


def unordered(reply: Reply) -> Reply:
    """Sorts a collection's items, or those of a SCAN page."""
    return _sort(reply, 1)


def unordered_pairs(reply: Reply) -> Reply:
    """Sorts field-value pairs, whether they come flat, nested or as a map."""
    return _sort(reply, 2)


def _map_leaves(reply: Reply, change: Normaliser) -> Reply:
    if reply.is_aggregate:
        return Reply(reply.kind, [_map_leaves(item, change) for item in reply.value])
    return change(reply)


def rounded(reply: Reply) -> Reply:
    """Rounds positive integers to one significant digit: a time to live keeps falling."""

    def round_leaf(leaf: Reply) -> Reply:
        if leaf.kind != ":" or not leaf.value.isdigit():
            return leaf
        return Reply(":", b"%d" % round(int(leaf.value), 1 - len(leaf.value)))

    return _map_leaves(reply, round_leaf)


def unsigned_zeros(reply: Reply) -> Reply:
    """Whether Redis keeps the sign of a zero score depends on the size of the set."""
    return _map_leaves(reply, lambda leaf: Reply(leaf.kind, b"0") if leaf.value == b"-0" else leaf)


def by_value(reply: Reply) -> Reply:
    """Gives every spelling of a real number the same one."""

    def respell(leaf: Reply) -> Reply:
        try:
            return Reply(leaf.kind, repr(float(leaf.value) + 0.0).encode())
        except (TypeError, ValueError):
            return leaf

    return _map_leaves(reply, respell)


def shape(reply: Reply) -> Reply:
    """Keeps types and lengths of aggregates, and hides the strings and numbers in them."""

    def hide(leaf: Reply) -> Reply:
        return Reply(leaf.kind, b"?") if leaf.kind in ":$=" and leaf.value is not None else leaf

    return _map_leaves(reply, hide)


def greeting(reply: Reply) -> Reply:
    """Hides the connection id and the loaded modules in HELLO's reply."""
    if not reply.is_aggregate:
        return reply
    items = list(reply.value)
    for i in range(1, len(items), 2):
        if items[i - 1].value == b"id":
            items[i] = shape(items[i])
        elif items[i - 1].value == b"modules" and items[i].is_aggregate:
            items[i] = Reply(items[i].kind, [])
    return Reply(reply.kind, items)
