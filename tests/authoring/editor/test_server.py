"""The real server process, over standard input and output, with pytest-lsp's client."""

import asyncio
import sys
from contextlib import asynccontextmanager

import pytest

from tests.helpers import ROOT, cli, write_jsonl

pytest_lsp = pytest.importorskip("pytest_lsp", reason="pytest-lsp is absent")
types = pytest.importorskip("lsprotocol.types")

PLUGIN = 'import rubric\nprint("noise")\n\n@rubric.condition\ndef polite(texts):\n    "Says please."\n'


class Editor:
    def __init__(self, client, folder):
        self.client, self.folder = client, folder

    def uri(self, name):
        return (self.folder / name).as_uri()

    def at(self, name, line, character):
        return types.TextDocumentIdentifier(self.uri(name)), types.Position(line, character)

    def open(self, name, text):
        self.client.diagnostics.clear()
        item = types.TextDocumentItem(self.uri(name), "rubric", 1, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def change(self, name, text):
        self.client.diagnostics.clear()
        document = types.VersionedTextDocumentIdentifier(uri=self.uri(name), version=2)
        changes = [types.TextDocumentContentChangeWholeDocument(text)]
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, changes))

    async def diagnostics(self, name):
        await until(lambda: self.uri(name) in self.client.diagnostics)
        return list(self.client.diagnostics[self.uri(name)])

    async def format(self, name):
        document, options = types.TextDocumentIdentifier(self.uri(name)), types.FormattingOptions(4, True)
        params = types.DocumentFormattingParams(document, options)
        return list(await self.client.text_document_formatting_async(params))


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


@asynccontextmanager
async def editing(folder, *flags, options=None, encoding=None):
    client = pytest_lsp.make_test_lsp_client()
    await client.start_io(sys.executable, str(ROOT / "cli.py"), "lsp", "--stdio", *map(str, flags))
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    capabilities.general = types.GeneralClientCapabilities(position_encodings=encoding and [encoding])
    params = types.InitializeParams(capabilities, root_uri=folder.as_uri(), initialization_options=options)
    try:
        async with asyncio.timeout(120):
            await client.initialize_session(params)
            yield Editor(client, folder)
    finally:
        await client.shutdown_session()
        await client.stop()


def corners(range):
    return range.start.line, range.start.character, range.end.line, range.end.character


def test_a_session_of_editing(tmp_path, episode):
    (tmp_path / "a b").mkdir()
    (tmp_path / "a b/common.rubric").write_text("# Shared.\nlet said = replies.text\n")
    (tmp_path / "own.py").write_text(PLUGIN)
    write_jsonl(tmp_path / "runs.jsonl", [episode])
    text = 'import "a b/common.rubric" # \u2028\r\nrubric "r" {\r\nrequired "😀": polite(sayd) }'

    async def session():
        async with editing(
            tmp_path, "--plugin", tmp_path / "own.py", options={"dumps": ["runs.jsonl"]}
        ) as editor:
            client = editor.client
            editor.open("new.rubric", text)
            [mistake] = await editor.diagnostics("new.rubric")
            assert mistake.message == "unknown name `sayd`\nhelp: did you mean `said`?"
            assert corners(mistake.range) == (2, 22, 2, 26)

            editor.change("new.rubric", text.replace("sayd", "said"))
            assert await editor.diagnostics("new.rubric") == []
            found = await client.text_document_definition_async(
                types.DefinitionParams(*editor.at("new.rubric", 2, 23))
            )
            assert (found.uri, corners(found.range)) == (editor.uri("a b/common.rubric"), (1, 4, 1, 8))
            help = await client.text_document_hover_async(types.HoverParams(*editor.at("new.rubric", 2, 16)))
            assert "Says please." in help.contents.value
            [edit] = await editor.format("new.rubric")
            assert corners(edit.range) == (0, 0, 2, 29)
            assert edit.new_text.endswith('{\r\n  required "😀":\r\n    polite(said)\r\n}\r\n')

            editor.open("a b/common.rubric", "let said = replys.text")
            [behind] = await editor.diagnostics("new.rubric")
            assert behind.message.startswith("a b/common.rubric:1: unknown stream `replys`")
            assert behind.range.start.line == 0

            await until(lambda: client.log_messages)
            editor.change("new.rubric", 'let a = calls where "😀" != "" and .name == "web.')
            items = await client.text_document_completion_async(
                types.CompletionParams(*editor.at("new.rubric", 0, 49))
            )
            assert [item.label for item in items] == ["refund", "web.search"]
            assert corners(items[1].text_edit.range) == (0, 45, 0, 49)
            assert await editor.format("new.rubric") == []
            assert client.messages == []

    asyncio.run(session())


def test_an_imported_function(tmp_path):
    (tmp_path / "common.rubric").write_text("# A part of all calls.\nlet share(n) = n / count(calls)\n")
    head = 'import "common.rubric"\nrubric "r" {\n  for n in [1] {\n    scored f"{n}": '

    async def session():
        async with editing(tmp_path) as editor:
            client = editor.client
            editor.open("new.rubric", head + 'share("1")\n  }\n  pass if score >= 0.5\n}')
            [mistake] = await editor.diagnostics("new.rubric")
            assert mistake.message.startswith("in `share`, at common.rubric:2: ")
            assert corners(mistake.range) == (3, 19, 3, 29)
            document, position = editor.at("new.rubric", 3, 21)
            [rubric] = await client.text_document_document_symbol_async(types.DocumentSymbolParams(document))
            assert [each.name for each in [rubric, *rubric.children]] == ["r", "{n}", "pass if score >= 0.5"]

            editor.change("new.rubric", head + "share(")
            found = await client.text_document_definition_async(types.DefinitionParams(document, position))
            assert (found.uri, corners(found.range)) == (editor.uri("common.rubric"), (1, 4, 1, 9))
            help = await client.text_document_hover_async(types.HoverParams(document, position))
            assert "# A part of all calls.\nlet share(n) =" in help.contents.value
            items = await client.text_document_completion_async(types.CompletionParams(document, position))
            [item] = [item for item in items if item.label == "share"]
            assert (item.detail, item.documentation) == ("share(n)", "A part of all calls.")

    asyncio.run(session())


def test_utf8_positions_and_a_dump_that_is_missing(tmp_path):
    async def session():
        async with editing(tmp_path, "--dump", tmp_path / "absent.jsonl", encoding="utf-8") as editor:
            editor.open("new.rubric", 'let a = ["😀", b]')
            [mistake] = await editor.diagnostics("new.rubric")
            assert corners(mistake.range) == (0, 17, 0, 18)
            await until(lambda: editor.client.messages)
            assert "absent.jsonl" in editor.client.messages[0].message

    asyncio.run(session())


def test_without_the_extra(tmp_path):
    (tmp_path / "pygls.py").write_text("raise ImportError")
    done = cli("lsp", env={"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 2
    assert "needs the `lsp` extra" in done.stderr
