"""Finds passwords that have no name beside them, but a fixed place in a URL or in a command."""

import re
from collections.abc import Iterator

_ARGUMENTS = r"(?:[ \t]+[^\s|;&]+){0,12}?[ \t]+"
_QUOTE = r"""(?:\\*["'])"""
_VALUE = rf"""(?:{_QUOTE}([^"'\n]*[^"'\n\\]){_QUOTE}|([^\s"'`\\;|&-][^\s"'`\\;|]*))"""
# Text that contains a marker is searched for its pattern. Markers are in the syntax that RE2 and `re` share.
_PLACES = [
    (r"""://[^\s/:@"]*:[^\s/@"]+@""", r"""://[^\s/:@"]{0,200}:([^\s/@"]{1,500})@"""),
    (
        r"curl[ \t\\]",
        rf"""curl{_ARGUMENTS}(?:-u[ \t]*|--user[ \t=]+){_QUOTE}?[^\s:"']*:([^\s"'`\\]+)""",
    ),
    (r"(?:mysql|mariadb)[a-z]{0,8}[ \t\\]", rf"(?:mysql|mariadb)[a-z]{{0,8}}{_ARGUMENTS}-p{_VALUE}"),
    (r"sshpass[ \t\\]", rf"sshpass[ \t]+-p[ \t]*{_VALUE}"),
    (r"redis-cli[ \t\\]", rf"redis-cli{_ARGUMENTS}-a[ \t]+{_VALUE}"),
    (r"(?:docker|podman) login", rf"(?:docker|podman) login{_ARGUMENTS}-p[ \t]+{_VALUE}"),
]
MARKERS = "|".join(marker for marker, _ in _PLACES)


def password_spans(text: str) -> Iterator[tuple[int, int]]:
    for marker, pattern in _PLACES:
        if re.search(marker, text):
            yield from (match.span(match.lastindex or 0) for match in re.finditer(pattern, text))
