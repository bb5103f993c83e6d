"""The language server: handlers for the protocol's messages, which call this package's other modules."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from rubric import __version__
from rubric.authoring.editor import navigation
from rubric.authoring.editor.completion import Suggestion, complete
from rubric.authoring.editor.diagnostics import mistakes_in
from rubric.authoring.editor.documents import OpenDocument, PositionConverter, normalise_text
from rubric.authoring.editor.outline import symbols_of
from rubric.authoring.editor.vocabulary import Vocabulary, read_vocabulary
from rubric.evaluation.function import Function
from rubric.language.formatter.formatting import format_source
from rubric.language.mistakes import InvalidRubric, Mistake
from rubric.language.parser import parse
from rubric.language.source import Span
from rubric.support.display import plural, printable
from rubric.support.errors import RubricError
from rubric.transcripts.options import ReadOptions

_DEBOUNCE_SECONDS = 0.1
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


class Server(LanguageServer):
    def __init__(self, functions: Mapping[str, Function], dumps: Sequence[str], reading: ReadOptions) -> None:
        # Full sync, because pygls would misplace an edit that follows a U+2028.
        super().__init__("rubric", __version__, types.TextDocumentSyncKind.Full)
        self.functions = functions
        self.dumps = list(dumps)
        self.reading = reading
        self.vocabulary = Vocabulary()
        self.next_check: asyncio.TimerHandle | None = None
        self.feature(types.INITIALIZE)(_initialize)
        self.feature(types.INITIALIZED)(_read_dumps)
        self.feature(types.TEXT_DOCUMENT_DID_OPEN)(lambda _: self.schedule_check())
        self.feature(types.TEXT_DOCUMENT_DID_CHANGE)(lambda _: self.schedule_check())
        self.feature(types.TEXT_DOCUMENT_DID_SAVE)(lambda _: self.schedule_check())
        self.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(lambda _: self.schedule_check())
        self.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_close)
        triggers = types.CompletionOptions(trigger_characters=[".", '"'])
        self.feature(types.TEXT_DOCUMENT_COMPLETION, triggers)(_complete)
        self.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
        self.feature(types.TEXT_DOCUMENT_DEFINITION)(_definition)
        self.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)(_outline)
        self.feature(types.TEXT_DOCUMENT_FORMATTING)(_format)

    @property
    def positions(self) -> PositionConverter:
        return PositionConverter(self.workspace.position_encoding or "utf-16")

    def document(self, uri: str) -> OpenDocument:
        opened = self.workspace.text_documents.values()
        unsaved = {Path(each.path).resolve(): normalise_text(each.source) for each in opened}
        own = self.workspace.get_text_document(uri)
        return OpenDocument(Path(own.path), normalise_text(own.source), self.functions, unsaved)

    def schedule_check(self) -> None:
        """Every open file is checked, since any of them may import the one that changed."""
        if self.next_check:
            self.next_check.cancel()
        self.next_check = asyncio.get_running_loop().call_later(_DEBOUNCE_SECONDS, self._check)

    def _check(self) -> None:
        for opened in self.workspace.text_documents.values():
            found = [self._diagnostic(mistake) for mistake in mistakes_in(self.document(opened.uri))]
            self.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(opened.uri, found, opened.version)
            )

    def _diagnostic(self, mistake: Mistake) -> types.Diagnostic:
        message = mistake.message + (f"\nhelp: {mistake.help}" if mistake.help else "")
        return types.Diagnostic(
            self.positions.range(mistake.span),
            printable(message),
            _SEVERITIES[mistake.severity],
            source="rubric",
        )

    def warn(self, message: str) -> None:
        self.window_show_message(types.ShowMessageParams(types.MessageType.Warning, printable(message)))


def _initialize(ls: Server, params: types.InitializeParams) -> None:
    """A plugin runs code, so only the command line can name one."""
    options = params.initialization_options
    dumps = (options.get("dumps") if isinstance(options, dict) else None) or []
    for dump in dumps if isinstance(dumps, list) else [dumps]:
        ls.dumps.append(str(Path(ls.workspace.root_path or "").absolute() / Path(str(dump)).expanduser()))


async def _read_dumps(ls: Server, _: types.InitializedParams) -> None:
    if not ls.dumps:
        return
    try:
        ls.vocabulary = await asyncio.to_thread(read_vocabulary, ls.dumps, ls.reading)
    except (RubricError, OSError) as error:
        ls.warn(f"cannot complete names from the dump: {error}")
    else:
        message = f"completing names from {plural(ls.vocabulary.episodes, 'episode')}"
        ls.window_log_message(types.LogMessageParams(types.MessageType.Info, message))


def _close(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    ls.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))
    ls.schedule_check()


def _complete(ls: Server, params: types.CompletionParams) -> list[types.CompletionItem]:
    document = ls.document(params.text_document.uri)
    offset = ls.positions.offset(document.text, params.position)
    start, suggestions = complete(document, offset, ls.vocabulary)
    replaced = ls.positions.range(Span(document.source, start, offset))
    return [_item(suggestion, rank, replaced) for rank, suggestion in enumerate(suggestions)]


def _item(suggestion: Suggestion, rank: int, replaced: types.Range) -> types.CompletionItem:
    return types.CompletionItem(
        suggestion.text,
        kind=suggestion.kind,
        detail=suggestion.detail or None,
        documentation=suggestion.help or None,
        sort_text=f"{rank:05}",
        text_edit=types.TextEdit(replaced, suggestion.text),
    )


def _hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    document = ls.document(params.text_document.uri)
    if found := navigation.hover(document, ls.positions.offset(document.text, params.position)):
        help, span = found
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, help), ls.positions.range(span))
    return None


def _definition(ls: Server, params: types.DefinitionParams) -> types.Location | None:
    uri = params.text_document.uri
    document = ls.document(uri)
    span = navigation.definition(document, ls.positions.offset(document.text, params.position))
    if span is None:
        return None
    if span.source.path and span.source.path != document.path:
        uri = span.source.path.resolve().as_uri()
    return types.Location(uri, ls.positions.range(span))


def _outline(ls: Server, params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    file = parse(ls.document(params.text_document.uri).source, [])
    return list(symbols_of(file.statements, ls.positions))


def _format(ls: Server, params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    uri = params.text_document.uri
    source = ls.document(uri).source
    try:
        text = format_source(source)
    except InvalidRubric:
        return []
    except RubricError as error:
        ls.warn(str(error))
        return []
    if text == source.text:
        return []
    if "\r\n" in ls.workspace.get_text_document(uri).source:
        text = text.replace("\n", "\r\n")
    return [types.TextEdit(ls.positions.range(Span(source, 0, len(source.text))), text)]
