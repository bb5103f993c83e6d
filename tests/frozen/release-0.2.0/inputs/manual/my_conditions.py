import rubric


@rubric.condition
def shorter_than(text, words, *, separator=" "):
    """The text has fewer than this many words."""
    return len(text.split(separator)) < words
