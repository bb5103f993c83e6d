"""Finds work that contains a credential. It stays on the driver, since a redacted copy would not work."""

from typing import TYPE_CHECKING

from rubric.support.redaction import redact, scrub

if TYPE_CHECKING:
    from rubric.judging.profile import Profile


def location_has_credential(location: str) -> bool:
    """Any query in a URL counts, since it may be a signature that grants access."""
    return "://" in location and ("?" in location or redact(location) != location)


def profile_has_credential(profile: "Profile") -> bool:
    settings = profile.model_dump(include={"models", "settings"})
    return bool(scrub(settings) != settings)
