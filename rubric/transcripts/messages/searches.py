"""Reads searches that a provider ran itself, and records only as the sources of a reply."""

from typing import NamedTuple

from rubric.model.message import NOT_RECORDED, Message
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import as_list, as_map, as_text, dig, first_of
from rubric.transcripts.messages.calls import folded_fields
from rubric.transcripts.messages.constructors import native_call, native_result
from rubric.transcripts.messages.message_builder import MessageBuilder

GROUNDING_KEYS = ("groundingmetadata", "urlcontextmetadata")
_CALL_ID = "answered-at-once"


class _Search(NamedTuple):
    tool: str
    arguments: Json
    sources: list[Json]
    failed: bool = False


def search_messages(fields: JsonObject, builder: MessageBuilder) -> list[Message]:
    """Return a call and a result for each search that a message mentions but does not have as a call.

    `fields` are the message's folded fields, and `builder` has read its content.
    """
    builder.read_warnings.add_harmless([fields.get(key) for key in GROUNDING_KEYS])
    called = {call["function"]["name"] for call in builder.calls_seen}
    searches = [search for search in _grounding(fields) if search.tool not in called]
    pages = [each for each in as_list(fields.get("annotations")) if dig(each, "type") == "url_citation"]
    # Any tool may have found the sources that parts name.
    pages += [] if called else builder.cited_pages
    if pages and not (searches or any("search" in name for name in called)):
        searches.append(_Search("web_search", NOT_RECORDED, pages))
    if not searches:
        return []
    calls = [native_call(_CALL_ID, search.tool, search.arguments) for search in searches]
    results = [
        native_result(_CALL_ID, search.tool, as_text(search.sources or NOT_RECORDED), search.failed)
        for search in searches
    ]
    return [{"role": "assistant", "content": None, "tool_calls": calls}, *results]


def _grounding(fields: JsonObject) -> list[_Search]:
    """Read Gemini's grounding, which names its queries, its sources or both."""
    if fields.keys().isdisjoint(GROUNDING_KEYS):
        return []
    grounding, context = (folded_fields(as_map(fields.get(key))) for key in GROUNDING_KEYS)
    chunks = [folded_fields(as_map(chunk)) for chunk in as_list(grounding.get("groundingchunks"))]
    pages = [folded_fields(as_map(page)) for page in as_list(context.get("urlmetadata"))]
    searches = []
    if pages:
        statuses = [as_text(page.get("urlretrievalstatus")) for page in pages]
        failed = all(status and not status.endswith("SUCCESS") for status in statuses)
        urls = [page.get("retrievedurl") for page in pages]
        searches.append(_Search("url_context", {"urls": urls}, as_list(context["urlmetadata"]), failed))
    for tool, query_keys, source_keys in (
        ("google_search", ("websearchqueries", "imagesearchqueries"), ("web", "image")),
        ("file_search", ("retrievalqueries",), ("retrievedcontext",)),
        ("google_maps", (), ("maps",)),
    ):
        queries = [query for key in query_keys for query in as_list(grounding.get(key))]
        sources = [chunk for chunk in chunks if first_of(chunk, *source_keys)]
        # The pages that `url_context` fetched are listed as web sources too.
        if queries or (sources and not (pages and tool == "google_search")):
            searches.append(_Search(tool, {"queries": queries} if queries else NOT_RECORDED, sources))
    return searches
