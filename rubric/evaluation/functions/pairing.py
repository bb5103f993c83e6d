"""Pairs expected items with actual ones, one to one.

A set of actual items is an int, whose bit `i` stands for item `i`. A row is the set that one expected item
may be paired with. Thousands of items then take one operation a row, however many of them match.
"""

from collections.abc import Iterator, Sequence


def indexes(items: int) -> Iterator[int]:
    """The items of a set, in rising order."""
    while items:
        lowest = items & -items
        yield lowest.bit_length() - 1
        items ^= lowest


def _lowest(items: int) -> int:
    return (items & -items).bit_length() - 1


def maximum_pairing(rows: Sequence[int]) -> dict[int, int]:
    """The item of each row, for as many rows as can have one of their own: a maximum bipartite matching.

    This is Pothen and Fan's algorithm. It starts from the pairs that keep both orders, so that what is left
    over is what a reader would call missing or extra.
    """
    item_of: dict[int, int] = {}
    free, start = -1, 0
    for row, items in enumerate(rows):
        if later := items >> start:
            item_of[row] = start = start + _lowest(later)
            free ^= 1 << start
            start += 1
    if len(item_of) == len(rows):
        return item_of
    row_of = {item: row for row, item in item_of.items()}
    paired = -1
    while paired < len(item_of) < len(rows):
        paired, unvisited = len(item_of), -1
        for root in [row for row in range(len(rows)) if rows[row] and row not in item_of]:
            path = [root]
            while path and not rows[path[-1]] & free:
                if taken := rows[path[-1]] & unvisited:
                    unvisited ^= 1 << (item := _lowest(taken))
                    path.append(row_of[item])
                else:
                    path.pop()
            if path:
                item = _lowest(rows[path[-1]] & free)
                free ^= 1 << item
                # Each row on the path hands its item to the row before it.
                for row in reversed(path):
                    row_of[item] = row
                    item_of[row], item = item, item_of.get(row, -1)
    return item_of


def can_pair(rows: Sequence[int], needed: int = 0, unlimited: int = 0) -> bool:
    """Whether each row can have an item, so that each item of `needed` has a row.

    An item of `unlimited` can serve any number of rows.
    """
    limited = [items for items in rows if not items & unlimited]
    if len(maximum_pairing(limited)) < len(limited):
        return False
    # If one pairing covers the rows and another the items, a third covers both (Mendelsohn and Dulmage).
    return not needed or len(maximum_pairing([items & needed for items in rows])) == needed.bit_count()


def first_out_of_order(rows: Sequence[int], count: int, needed: int = 0, unlimited: int = 0) -> int | None:
    """The first row that cannot be paired in order with the `count` items, or None if all can.

    No item of `needed` may be passed over; if only some are left at the end, the result is `len(rows)`. An
    item of `unlimited` can serve any number of rows, at any position.
    """
    optional = ((1 << count) - 1) & ~needed

    def after_skipping(positions: int) -> int:
        # The carry of the addition runs through each stretch of optional items.
        return positions | (((positions & optional) + optional) ^ optional)

    # Bit `i` is set if the rows so far can use up the first `i` items.
    positions = after_skipping(1)
    for row, items in enumerate(rows):
        positions = after_skipping((positions & items) << 1 | (positions if items & unlimited else 0))
        if not positions:
            return row
    return None if positions >> count else len(rows)
