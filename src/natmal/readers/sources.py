"""Texts and labels from files, folders, patterns, standard input and named data sets."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

from natmal._support.files import Target, plain_suffix
from natmal._support.progress import note
from natmal.errors import InputError
from natmal.readers.data_files import open_data
from natmal.readers.decoding import BLOCK, NotTextError, decoded, lines_of, validated
from natmal.readers.labels.annotation_tools import with_annotations_as_columns
from natmal.readers.labels.label_rows import Label
from natmal.readers.labels.labelled_rows import ExampleCollector, Labelled, Places, texts_in
from natmal.readers.locations import DATA_SUFFIXES, Location, expand, is_stray
from natmal.readers.markup import MarkupRemover
from natmal.readers.media.file_cells import as_paths
from natmal.readers.tables.choices import ColumnChoices, ColumnNames, TableLayout
from natmal.readers.tables.column_names import LANGUAGE_NAMES, SIDE_NAMES
from natmal.readers.tables.layout.hints import Hints
from natmal.readers.tables.nested_records import unnested
from natmal.readers.tables.table import Prose, Table
from natmal.text.blocks import utf8

__all__ = ["Labelled", "TextSource"]


def _joined_blocks(texts: Iterable[str]) -> Iterator[str]:
    """Texts as blocks of lines, one line for each."""
    lines, size = [], 0
    for text in texts:
        lines.append(text.replace("\n", " "))
        size += len(text) + 1
        if size > BLOCK // 4:
            yield "\n".join([*lines, ""])
            lines, size = [], 0
    if lines:
        yield "\n".join([*lines, ""])


@dataclass
class TextSource:
    """The texts of some files: each line of prose, or each cell of a table's text column.

    It can be iterated any number of times, unless it is standard input. A column is given by its name, with dots
    for a nested field, or by its number from 1. One that is left out is chosen if just one fits.

    Args:
        location: A file, folder or pattern, ``-`` for standard input, a data set's name, a binary stream, or a
            list of these.
        text_column: The column of texts, or a list of several.
        label_column: The column of labels, or a list of columns that hold zeros and ones.
        encoding: Needed only for text that is not in UTF-8, CP949 or UTF-16.
        sheet: A workbook's sheet, or the key of a JSON document that holds the records.
        prose: Take lines as they are, even if they look like a table.
        label_separator: What separates several labels in one cell. An empty string keeps each cell whole.
        header: Whether a table's first row names its columns. Left out, the rows below it decide.
        keep_markup: Leave HTML's tags and entities in the texts. Otherwise they are removed, unless ``prose``.
        tokenized: Read a file of tokens as gensim does: only a line feed ends a line, and nothing is markup.
        trained_layout: A model's ``table_layout_``. Its columns are read in any table that has them, and markup
            is removed only if it was removed for training.
        classes: A model's classes. A label that is one of them, spelled in another way, takes its spelling.

    Example:
        >>> import natmal, pathlib
        >>> _ = pathlib.Path("reviews.csv").write_text("id,review,stars\\n1,Loved it,5\\n2,Too long,2\\n")
        >>> list(natmal.TextSource("reviews.csv"))
        ['Loved it', 'Too long']
    """

    location: Location
    text_column: ColumnNames = None
    label_column: ColumnNames = None
    encoding: str | None = None
    sheet: str | None = None
    prose: bool = False
    label_separator: str | None = None
    _: KW_ONLY
    header: bool | None = None
    keep_markup: bool = False
    tokenized: bool = False
    trained_layout: TableLayout | None = field(default=None, repr=False)
    classes: Sequence[Label] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        self.files: list[Target] = []
        self._named_files: set[Path] = set()
        locations: Any = self.location if isinstance(self.location, list | tuple) else [self.location]
        for files, are_gathered in map(expand, locations):
            self.files += files
            if not are_gathered:
                self._named_files.update(file.resolve() for file in files if isinstance(file, Path))
        self.choices = ColumnChoices(self.text_column, self.label_column, self.trained_layout or {})
        self.places = Places()  # of the rows that labelled() gave
        self.picked: list[str | None] = []  # why each of those was picked for labelling
        self._has_named_strays = False
        self._files_with_markup: set[str] = set()
        self._file_count = len(self.files)  # a cluster's worker gets a copy with fewer

    @property
    def is_stream(self) -> bool:
        """Whether some of it, such as standard input or a pipe, can be read only once."""
        return not all(isinstance(file, Path) and file.is_file() for file in self.files)

    def reading_options(self) -> dict[str, Any]:
        """Give every option that affects what is read.

        Returns:
            Values that JSON can hold, by the options' names.
        """
        return {
            "text_column": self.text_column,
            "label_column": self.label_column,
            "label_separator": self.label_separator,
            "encoding": self.encoding,
            "sheet": self.sheet,
            "prose": self.prose,
            "header": self.header,
            "keep_markup": self.keep_markup,
            "tokenized": self.tokenized,
            "trained_layout": self.trained_layout,
        }

    def hints(self, *, table: bool = False, likely: Iterable[str] = ()) -> Hints:
        """Give what the options say about a file's layout, for a reader of another kind of table.

        Args:
            table: Whether a table is needed.
            likely: Names that its columns may have.

        Returns:
            What ``opened`` takes.
        """
        named = self.choices.asked_names
        return Hints(
            table=table or bool(named),
            named=named,
            likely=[*self.choices.trained_names, *likely],
            header=self.header,
            sheet=self.sheet,
            prose=self.prose,
            encoding=self.encoding,
            tokenized=self.tokenized,
        )

    def opened(self, hints: Hints | None = None) -> Iterator[Prose | Table]:
        """Open each file in turn. The files of a folder that hold no text are left out, and named in a note.

        Args:
            hints: What is known of the files' layout; by default, what the options say.

        Returns:
            Each file as prose or as a table. It is closed when the next is asked for.
        """
        strays: list[str] = []
        for file in self.files:
            if isinstance(file, Path) and is_stray(file) and self._was_gathered(file):
                strays.append(str(file))
                continue
            with ExitStack() as stack:
                try:
                    data = stack.enter_context(open_data(file, hints or self.hints()))
                except NotTextError:
                    if not self._was_gathered(file) or plain_suffix(str(file)) in DATA_SUFFIXES:
                        raise
                    strays.append(str(file))
                    continue
                if isinstance(data, Prose) or data.columns:
                    yield data
        if strays:
            self._report_strays(strays)

    def _report_strays(self, strays: list[str]) -> None:
        listing = ", ".join(strays if len(strays) <= 10 else [*strays[:10], "..."])
        if len(strays) == self._file_count:
            raise InputError(f"None of these files holds text or a table: {listing}")
        if not self._has_named_strays:
            self._has_named_strays = True
            note(f"{len(strays):,} file(s) are left out for being neither text nor tables: {listing}")

    def _was_gathered(self, file: Target) -> bool:
        return isinstance(file, Path) and file.resolve() not in self._named_files

    @contextmanager
    def removing_markup(self, file: str) -> Iterator[MarkupRemover]:
        """Remove the markup from one file's texts if the options ask for that, and count them in a note at the end.

        Args:
            file: Its name.

        Returns:
            A context that gives what the texts are to be passed through.
        """
        was_kept = self.trained_layout is not None and not self.trained_layout.get("removes_markup")
        remover = MarkupRemover(is_active=not (self.keep_markup or self.prose or self.tokenized or was_kept))
        if remover.is_active:
            self.choices.made["removes_markup"] = True
        yield remover
        if remover.count and file not in self._files_with_markup:  # a corpus may be read for each epoch
            self._files_with_markup.add(file)
            note(f"{file}: HTML tags and entities are left out of the analysis of {remover.count:,} text(s)")

    def _text_batches(self, table: Table) -> Iterator[Iterable[str]]:
        columns = self.choices.texts(table)
        with self.removing_markup(table.name) as remover:
            for batch in table.batches():
                rows = unnested(batch, columns[0])
                sides = [remover.texts(texts_in(table, rows, column, self.encoding)) for column in columns]
                yield sides[0] if len(sides) == 1 else itertools.chain.from_iterable(zip(*sides, strict=True))

    def _prose_blocks(self, prose: Prose) -> Iterator[bytes]:
        with self.removing_markup(prose.name) as remover:
            yield from remover.blocks(prose.encoded)

    def _texts(self, table: Table) -> Iterator[str]:
        return itertools.chain.from_iterable(self._text_batches(table))

    def __iter__(self) -> Iterator[str]:
        for data in self.opened():
            if isinstance(data, Prose):
                yield from lines_of(decoded(self._prose_blocks(data), data.name), data.name)
            else:
                yield from self._texts(data)

    def blocks(self) -> Iterator[str]:
        """Give the same texts as blocks of lines.

        Returns:
            Blocks that end between words. A very long line goes on from one block to the next.
        """
        for data in self.opened():
            if isinstance(data, Prose):
                yield from decoded(self._prose_blocks(data), data.name)
            else:
                yield from _joined_blocks(self._texts(data))

    def encoded_blocks(self) -> Iterator[bytes]:
        """Give the same blocks in UTF-8, as tokenizers take them.

        Returns:
            Blocks that end between words.
        """
        for data in self.opened():
            if isinstance(data, Prose):
                yield from validated(self._prose_blocks(data), data.name)
            else:
                yield from map(utf8, _joined_blocks(self._texts(data)))

    def labelled(self, label_separator: str | None = None, *, require_labels: bool = False) -> Labelled:
        """Read every row's text and label.

        Labels are numbers if all of them are written as numbers, and lists if any row has several.
        Afterwards, ``places[row]`` is a row's file and line, and ``picked`` has what ``Classifier.fit`` takes by
        that name.

        Args:
            label_separator: In place of the source's own.
            require_labels: Refuse a row whose label is empty. Otherwise its label is None.

        Returns:
            ``(texts, labels)``. With two text columns, each text is a pair; more are joined into one text.

        Example:
            >>> import natmal, pathlib
            >>> _ = pathlib.Path("reviews.csv").write_text("text,label\\nLoved it,5\\nToo long,2\\nHmm,\\n")
            >>> natmal.TextSource("reviews.csv").labelled().labels
            [5, 2, None]
        """
        rows = ExampleCollector(self.encoding)
        for table in self.opened(self.hints(table=True)):
            if isinstance(table, Prose) and not self.prose and not any(map(str.strip, table.blocks)):
                continue
            if isinstance(table, Prose) or (len(table.columns) == 1 and not table.may_gain_columns):
                raise InputError(
                    f"{table.name} has no labels: it is not a table of several columns, "
                    "or in fastText's __label__ format"
                )
            annotated = with_annotations_as_columns(table)
            text_columns = self.choices.texts(annotated, pairs=True)
            with self.removing_markup(table.name) as remover:
                rows.add(annotated, text_columns, self.choices.labels(annotated, text_columns), remover)
        separators = label_separator, self.label_separator, self.choices.trained.get("label_separator")
        separator = next((each for each in separators if each is not None), None)
        is_multi_label = self.choices.trained.get("multi_label", False)
        labels, separator = rows.labels(separator, self.classes, is_multi_label, require_labels)
        if list in map(type, labels):
            self.choices.made["multi_label"] = True
        if separator is not None:
            self.choices.made["label_separator"] = separator
        self.places, self.picked = rows.places, rows.picked
        return Labelled(rows.texts, labels)

    def texts_and_any_labels(self) -> Labelled:
        """Read the labelled rows if a label column is named, and otherwise the texts that are not blank.

        Returns:
            ``(texts, labels)``, where ``labels`` is None unless ``label_column`` or ``trained_layout`` names them.
        """
        if self.label_column or self._has_trained_labels():
            return self.labelled(require_labels=True)
        return Labelled([text for text in self if text.strip()], None)  # type: ignore[arg-type]

    def _has_trained_labels(self) -> bool:
        if "label_column" not in self.choices.trained or self.is_stream:
            return False
        return all(isinstance(data, Table) and self.choices.given(data, "label_column") for data in self.opened())

    def pairs(self) -> Labelled:
        """Read every row's source and target, from ``text_column`` and ``label_column`` or the first two columns.

        Returns:
            ``(sources, targets)``

        Example:
            >>> import natmal, pathlib
            >>> _ = pathlib.Path("pairs.csv").write_text("source,target\\nuno,one\\ndos,two\\n")
            >>> natmal.TextSource("pairs.csv").pairs().labels
            ['one', 'two']
        """
        sources: list[Any] = []
        targets: list[str] = []
        for table in self.opened(self.hints(table=True, likely=[*itertools.chain(*SIDE_NAMES), *LANGUAGE_NAMES])):
            if isinstance(table, Prose) or len(table.columns) == 1:
                raise InputError(
                    f"{table.name} is not a table of pairs. Give each source and its target a line, with a tab between"
                )
            source_column, target_column = self.choices.sides(table)
            cells: list[str] = []
            for batch in table.batches():
                rows = unnested(batch, source_column)
                cells += texts_in(table, rows, source_column, self.encoding)
                for line, target in zip(rows.lines, texts_in(table, rows, target_column, self.encoding), strict=True):
                    if not target.strip():
                        raise InputError(f"{table.place(line)}: the target is missing")
                    targets.append(target)
            sources += as_paths(cells, table.name)
        return Labelled(sources, targets)
