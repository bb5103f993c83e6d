"""Builds the voter that a profile describes."""

from collections.abc import Callable

from rubric.judging.profile import Profile
from rubric.judging.voter import Voter

WrapVoter = Callable[[Voter, Profile], Voter]
"""Replaces a voter, for example by one that runs on another machine."""


def build_voter(profile: Profile) -> Voter:
    """Imports only the kind of judge that is used."""
    if profile.kind == "chat":
        from rubric.judging.chat.voter import ChatVoter

        return ChatVoter(profile)
    from rubric.judging.embedded.voter import EmbeddedVoter

    return EmbeddedVoter(profile)
