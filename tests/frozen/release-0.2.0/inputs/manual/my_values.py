from urllib.parse import urlsplit

import rubric


@rubric.condition
def hosts(text) -> list[str]:
    """The host of each link in the text."""
    return [urlsplit(word).netloc for word in text.split() if word.startswith(("http://", "https://"))]
