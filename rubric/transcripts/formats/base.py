"""The interface that every format implements, and helpers that several formats share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePath

from rubric.inputs.locations import file_name
from rubric.inputs.values import InputRow
from rubric.model.message import Message
from rubric.model.native_row import NativeRow
from rubric.support.errors import RubricError
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import BadRowError, as_map
from rubric.transcripts.layout import Layout, LeftOver, Place, find_left_over
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings

# What code raises on data of the wrong shape.
SHAPE_ERRORS = (
    BadRowError,
    LookupError,
    TypeError,
    AttributeError,
    ValueError,
    OverflowError,
    RecursionError,
)


class NotADumpError(RubricError):
    """The file is valid but contains no episodes, as is normal for some files in a folder."""


class FileContext:
    """The file that is being read.

    Attributes:
        location: The file, or None for a row that comes from Python.
        read_warnings: Collects warnings.
        options: The flags that say how to read it.
        left_over: What `account` has found for the episode that is being converted.
        folder: In a folder dump, the file's folder relative to the dump, as in `run-1/`.
        name: The file's name without folders.
        stem: The name without its suffix.
        id_name: The name with `folder` before it, for use in generated ids.
        id_stem: The stem with `folder` before it.
    """

    def __init__(
        self,
        location: str | None,
        read_warnings: ReadWarnings,
        folder: str | None = None,
        options: ReadOptions | None = None,
    ) -> None:
        self.options = options or ReadOptions()
        self.left_over: list[LeftOver] = []
        self.location, self.read_warnings, self.folder = location, read_warnings, folder
        self.name = file_name(location or "episode")
        self.stem = PurePath(self.name).stem
        self.id_name, self.id_stem = (folder or "") + self.name, (folder or "") + self.stem

    def account(self, layout: Layout, value: Json, path: str = "", place: Place = "run") -> None:
        """Account for a part of the episode that is being converted, such as a file that it refers to."""
        self.left_over += find_left_over(layout, value, path, place, self.read_warnings.harmless)


@dataclass(frozen=True, slots=True)
class Format:
    """How to read one format.

    Input of the wrong shape may raise any of `SHAPE_ERRORS`, such as `KeyError`. Only that episode becomes
    an error.

    Attributes:
        name: The value of `--format`.
        recognises: Returns whether a row is in this format.
        convert: Turns one episode's data (a row, or a value from `split` or `gather`) into a native row. It
            must not change its argument.
        identify: Returns only the ids, model and trial, to label an episode that `convert` failed on.
        split: For formats with many episodes in a row. Yields one row for each episode.
        gather: For formats with many rows in an episode. Takes all rows of a file, and yields one for each
            episode.
        aliases: Other values of `--format`, in lower case and with dashes.
        layout: Which paths of the value given to `convert` are read or harmless. It is `READ` if `convert`
            calls `FileContext.account` itself. Without one, the unread fields are the extra keys of the
            native row, which suits formats that pass on the keys that they do not know.
        joins_files: For `gather` formats whose episodes span files. Given a file's location, returns a key
            that the files to be read as one share, or None.
        is_whole: For `gather` formats. Returns whether a row needs no other, and so can go to `split` or
            `convert` as it is, as it does among rows of other formats.
    """

    name: str
    recognises: Callable[[JsonObject], bool]
    convert: Callable[[Json, FileContext], NativeRow]
    identify: Callable[[JsonObject, FileContext], NativeRow] | None = None
    split: Callable[[InputRow, FileContext], Iterator[InputRow]] | None = None
    gather: Callable[[Iterator[InputRow], FileContext], Iterator[InputRow]] | None = None
    aliases: tuple[str, ...] = ()
    layout: Layout | None = None
    joins_files: Callable[[str, ReadOptions], str | None] | None = None
    is_whole: Callable[[JsonObject], bool] | None = None

    def needs_other_rows(self, row: Json) -> bool:
        return self.gather is not None and not (self.is_whole and self.is_whole(as_map(row)))


def damaged_row_placeholder(row: InputRow) -> Message:
    """Build a placeholder for a row that could not be read, in which the agent may have done anything."""
    return {
        "role": "assistant",
        "unread": [{"type": "damaged_row", "content": f"line {row.line}: {row.problem}"}],
    }


def as_sub_agent_message(message: Message) -> Message:
    """Return a sub-agent's message: its calls count as the agent's own, and its text is not graded."""
    if message["role"] == "tool":
        return message
    if text := message["content"]:
        return {**message, "content": None, "aside": [text]}
    return {**message, "content": None}
