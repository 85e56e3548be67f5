"""``Documents``: the public face of keywords, topics, search and duplicates."""

import threading
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array
from natmal._support.files import PathLike, is_path
from natmal._support.memory import return_freed_memory
from natmal._support.parallel import worker_count
from natmal._support.progress import note
from natmal.documents.content_words import fitted_to, spelling_tokenizer
from natmal.documents.duplicates import duplicate_groups
from natmal.documents.encoded_texts import EncodedTexts
from natmal.documents.groups import name_of
from natmal.documents.keyword_table import KeywordTable
from natmal.documents.keywords import Keyword, common_keywords, group_keywords, trends
from natmal.documents.ngram_index import NgramIndex
from natmal.documents.search_index import Hit, SearchIndex
from natmal.documents.sheet import ColumnLike, Kept, Sheet, Texts, visible_texts
from natmal.documents.space import Embedded, Space, choose_encoders
from natmal.documents.stop_words import checked_stop_words
from natmal.documents.topic_model import TopicModel
from natmal.documents.topic_summaries import summarised
from natmal.documents.topics import Topics
from natmal.encoders import PretrainedEncoder, WordAverages
from natmal.encoders.word_averages import word_vectors_of
from natmal.errors import ArgumentError, InputError
from natmal.formats.record import Record
from natmal.formats.saving import Saveable
from natmal.readers.in_memory import rows_of
from natmal.text import Tokenizer, TokenizerLike, make_tokenizer

_MOST_TOPICS = 2000
_LOWEST_SIMILARITY = 0.7  # below it, alike texts share too few shingles to be brought together


def _whole_number(value: object, name: str, lowest: int, highest: float = np.inf) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or not lowest <= int(value) <= highest:
        limits = f"of at least {lowest}" if highest == np.inf else f"from {lowest} to {highest}"
        raise InputError(f"{name} must be a whole number {limits}; got {value!r:.60}")
    return int(value)


def _share(value: object, name: str, lowest: float) -> float:
    if not isinstance(value, Real) or not lowest <= float(value) <= 1:
        raise InputError(f"{name} must be from {lowest} to 1; got {value!r:.60}")
    return float(value)


def _pretrained(
    encoder: PathLike | None, query_prompt: str | None, document_prompt: str | None, device: str
) -> PretrainedEncoder | None:
    if encoder is None:
        if query_prompt is not None or document_prompt is not None:
            raise InputError("A prompt is for a pretrained encoder, and none is given")
        return None
    if not is_path(encoder):
        raise ArgumentError(f"encoder is a model's name or folder, not a {type(encoder).__name__}")
    return PretrainedEncoder.for_search(encoder, query_prompt, document_prompt, device)


class Documents(Saveable):
    """A set of texts to find keywords, topics and near copies in, and to search. It needs no labels.

    Vectors and the index are made when they are first needed, and ``save`` writes them with the texts themselves.
    Any number of threads may share one instance.

    Args:
        texts_or_path: Texts, or a file, folder or ``TextSource`` that has one in each row. Blank and missing texts
            keep their rows. HTML is left out of the analysis.
        vectors: Word vectors to use, as a model or its file. Left out, vectors are learned from the texts.
        encoder: A pretrained sentence encoder to use as well: its name on the Hugging Face hub, or its folder.
        tokenizer: What cuts the texts into words: a name, a ``Tokenizer``, or a function.
        keep: Columns for the index to save and its hits to give: their names in the file, or a mapping from each name
            to a value for every text.
        id_column: The kept column by which ``add`` and ``remove`` know a row. Left out, it is one named ``id``.
        query_prompt: What the encoder puts before each query, in place of its own prompt.
        document_prompt: The same, before each text.
        seed: The same texts and seed give the same vectors and topics.
        workers: The most threads to search and index with; -1 for all cores.
        device: Where the encoder runs: ``auto``, ``cpu``, ``cuda`` or ``mps``.

    Example:
        >>> import natmal
        >>> documents = natmal.Documents(["배송이 너무 느려요", "화면이 선명해요", "배송이  너무 느려요!!"])
        >>> documents.search("선명한 화면", top=1)[0].text
        '화면이 선명해요'
        >>> documents.duplicates()
        [[0, 2]]
        >>> documents.save("comments.natmal")
        >>> len(natmal.load("comments.natmal"))
        3
    """

    kind = "documents"
    serves = ("search",)

    def __init__(
        self,
        texts_or_path: Texts,
        vectors: object = None,
        encoder: PathLike | None = None,
        *,
        tokenizer: TokenizerLike = "auto",
        keep: Kept = (),
        id_column: str | None = None,
        query_prompt: str | None = None,
        document_prompt: str | None = None,
        seed: int = 1,
        workers: int = -1,
        device: str = "auto",
    ) -> None:
        worker_count(workers)
        self.seed = _whole_number(seed, "seed", 0, 2**32 - 1)
        self.workers, self.device = workers, device
        self._given_tokenizer = make_tokenizer(tokenizer)
        self.sheet = Sheet.read(texts_or_path, keep)
        if id_column is not None:
            self.sheet.keep(id_column, id_column)
        self.id_column = id_column or next((name for name in self.sheet.kept if name.lower() == "id"), None)
        self._given_vectors = None if vectors is None else word_vectors_of(vectors)
        self._given_encoder = _pretrained(encoder, query_prompt, document_prompt, device)

        self._lock = threading.RLock()
        self._made_tokenizer: Tokenizer | None = None
        self._made_dense: tuple[Space, Array] | None = None
        self._made_strengths: Array | None = None
        self._made_index: SearchIndex | None = None
        self._made_keywords: tuple[object, KeywordTable] | None = None

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"Documents({len(self):,} texts)"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    @property
    def texts(self) -> list[str]:
        """The texts, as they were given. A row is a place in this list."""
        return self.sheet.texts

    @property
    def kept_columns(self) -> dict[str, list[Any]]:
        """The values of each column that the index keeps, by its name."""
        return self.sheet.kept

    @property
    def tokenizer(self) -> Tokenizer:
        """The tokenizer, with whatever it has learned from the texts."""
        with self._lock:
            if self._made_tokenizer is None:
                self._made_tokenizer = fitted_to(self.sheet.visible, self._given_tokenizer, self.seed, self._threads)
            return self._made_tokenizer

    @property
    def _threads(self) -> int:
        return worker_count(self.workers)

    def _dense(self) -> tuple[Space, Array]:
        with self._lock:
            if self._made_dense is None:
                texts, given = self.sheet.visible, (self._given_vectors, self._given_encoder)
                encoders = choose_encoders(texts, self.tokenizer, *given, self.seed, self._threads)
                space, embedded = Space.fit(self.tokenizer, encoders, texts, self.device, self._threads)
                self._made_dense, self._made_strengths = (space, embedded.vectors), embedded.strengths
                self._given_vectors = None
            return self._made_dense

    def _embedded(self) -> Embedded:
        """An index that was loaded or changed has the vectors, but not their strengths."""
        space, vectors = self._dense()
        if not space.knows_strengths:
            return Embedded(vectors, np.ones(len(vectors), np.float32))
        if self._made_strengths is None:
            self._made_strengths = space.embedded(self.sheet.visible, self.device, self._threads).strengths
        return Embedded(vectors, self._made_strengths)

    def _index(self) -> SearchIndex:
        with self._lock:
            if self._made_index is None:
                ngrams = NgramIndex.of(self.sheet.visible, self.tokenizer, self._threads)
                return_freed_memory()  # or what the threads freed would add to the peak that the vectors make
                self._made_index = SearchIndex(self.sheet, ngrams, *self._dense())
            return self._made_index

    def keyword_table(self, stop_words: Iterable[str] = (), tokenizer: Tokenizer | None = None) -> KeywordTable:
        """Find which texts have which words and phrases. ``keywords`` and ``topics`` share the result.

        Args:
            stop_words: Words to leave out.
            tokenizer: That of saved topics, in place of the documents' own.

        Returns:
            The table.
        """
        with self._lock:
            settings = tokenizer or self.tokenizer, checked_stop_words(stop_words)
            if self._made_keywords is None or self._made_keywords[0] != settings:
                self._made_keywords = settings, KeywordTable(self.sheet.visible, *settings, self._threads)
            return self._made_keywords[1]

    @property
    def embeddings(self) -> Array:
        """A float32 row for each text, as ``embed`` gives it. The array is read-only."""
        view = self._dense()[1].view()
        view.flags.writeable = False
        return view

    def embed(self, texts: Iterable[str]) -> Array:
        """Make vectors for any texts, in the space of the documents' own.

        Args:
            texts: A list or column of texts.

        Returns:
            A float32 row for each text, of length one. It is zeros if nothing in the text is known.

        Example:
            >>> import natmal
            >>> documents = natmal.Documents(["배송이 느려요", "화면이 선명해요"])
            >>> cosines = documents.embeddings @ documents.embed(["느린 배송"])[0]
            >>> int(cosines.argmax())
            0
        """
        return self._dense()[0].embed(visible_texts(texts), self.device, self._threads)

    def search(self, query: str, top: int = 10, min_score: float = 0.0) -> list[Hit]:
        """Find the texts that are most like a query, by their words, their spelling and their vectors.

        Args:
            query: A few words, or a whole text.
            top: The most hits to give.
            min_score: Give no hit that scores less, so that a query which no text answers gets none.

        Returns:
            The hits, best first. Texts that have nothing in common with the query are left out.

        Example:
            >>> import natmal
            >>> documents = natmal.Documents(["배송이 느려요", "화면이 선명해요", "환불해 주세요"])
            >>> [hit.row for hit in documents.search("느린 배송", top=1)]
            [0]
        """
        if not isinstance(query, str):
            raise ArgumentError(f"A query is one text, not a {type(query).__name__}. For several, use search_batch")
        return self.search_batch([query], top, min_score)[0]

    def search_batch(self, queries: Iterable[str], top: int = 10, min_score: float = 0.0) -> list[list[Hit]]:
        """Search for many queries, on several threads.

        Args:
            queries: A list or column of queries.
            top: The most hits to give for each.
            min_score: Give no hit that scores less.

        Returns:
            For each query, what ``search`` gives.

        Example:
            >>> import natmal
            >>> documents = natmal.Documents(["배송이 느려요", "화면이 선명해요", "환불해 주세요"])
            >>> [hits[0].row for hits in documents.search_batch(["환불", "화면"])]
            [2, 1]
        """
        top, min_score = _whole_number(top, "top", 1), _share(min_score, "min_score", 0)
        queries = visible_texts(queries, "queries")
        return self._index().search(queries, top, min_score, self.device, self._threads)

    def _rows_without(self, ids: Iterable[Any]) -> Array:
        assert self.id_column is not None
        gone = set(map(name_of, ids)) - {""}
        return np.flatnonzero([name_of(each) not in gone for each in self.sheet.kept[self.id_column]])

    def _change(self, rows: Array, added: Sheet | None) -> None:
        """Keep some rows, and put others after them."""
        if not len(rows) and not added:
            raise InputError("That would leave no texts")
        index, texts = self._index(), added.visible if added else EncodedTexts()
        ngrams = index.ngrams.changed(rows, texts, self._threads)
        vectors = np.concatenate([index.vectors[rows], index.space.embed(texts, self.device, self._threads)])
        self.sheet, self._made_keywords = self.sheet.changed(rows, added), None
        self._made_dense, self._made_strengths = (index.space, vectors), None
        self._made_index = SearchIndex(self.sheet, ngrams, index.space, vectors)

    def add(self, texts_or_path: Texts, keep: Kept | None = None) -> Self:
        """Add rows at the end, without indexing the others again. A row whose id is there already replaces the old one.

        Args:
            texts_or_path: The new texts, or a file that has them and the kept columns.
            keep: For texts that are not in a file, a mapping from each kept column's name to their values.

        Returns:
            These documents.

        Example:
            >>> import natmal
            >>> documents = natmal.Documents(["배송이 느려요", "화면이 선명해요"], keep={"id": [7, 8]})
            >>> documents.add(["배송이 빨라요", "환불해 주세요"], keep={"id": [7, 9]}).texts
            ['화면이 선명해요', '배송이 빨라요', '환불해 주세요']
        """
        added = Sheet.read(texts_or_path, list(self.sheet.kept) if keep is None else keep, self.sheet.layout)
        if added.kept.keys() != self.sheet.kept.keys():
            raise InputError(f"New rows need the columns that the index keeps: {', '.join(self.sheet.kept) or 'none'}")
        with self._lock:
            self._change(
                self._rows_without(added.kept[self.id_column]) if self.id_column else np.arange(len(self)), added
            )
        return self

    def remove(self, ids: Iterable[Any]) -> Self:
        """Remove rows, without indexing the others again. Later rows move up.

        Args:
            ids: The rows' values in the id column.

        Returns:
            These documents.

        Example:
            >>> import natmal
            >>> natmal.Documents(["배송이 느려요", "화면이 선명해요"], keep={"id": [7, 8]}).remove([7]).texts
            ['화면이 선명해요']
        """
        if self.id_column is None:
            raise InputError("Rows are removed by their ids, and this index has none. Make it with --id-column")
        ids = rows_of(ids, "ids")
        with self._lock:
            known = set(map(name_of, self.sheet.kept[self.id_column]))
            if unknown := [each for each in ids if name_of(each) not in known]:
                raise InputError(f"No row has the {self.id_column} {unknown[0]!r:.60}")
            self._change(self._rows_without(ids), None)
        return self

    def keywords(
        self,
        top: int = 30,
        *,
        by: ColumnLike | None = None,
        date: ColumnLike | None = None,
        period: str | None = None,
        date_order: str | None = None,
        stop_words: Iterable[str] = (),
    ) -> list[Keyword]:
        """Find the words and phrases that the texts are about, that set groups apart, or that rise and fall.

        A difference is reported only if chance would not explain it, so there may be none.

        Args:
            top: The most keywords to give; with ``by``, for each group.
            by: The column of groups: its name in the file, or a value for each text.
            date: The column of dates, in place of ``by``.
            period: ``day``, ``week``, ``month``, ``quarter`` or ``year``. Left out, it suits the span of the dates.
            date_order: ``ymd``, ``mdy`` or ``dmy``, for dates such as 03/05/24.
            stop_words: Words to leave out, in dictionary form, beyond natmal's own short list.

        Returns:
            A ``Keyword`` for each, commonest first. ``by`` gives ``GroupKeyword``, and ``date`` gives ``Trend``.

        Example:
            >>> import natmal
            >>> documents = natmal.Documents(["배송이 느려요", "배송이 너무 느리네요", "빠른 배송"])
            >>> [(keyword.word, keyword.count) for keyword in documents.keywords()]
            [('배송', 3), ('느리다', 2)]
        """
        top = _whole_number(top, "top", 1)
        if by is not None and date is not None:
            raise ArgumentError("Give either by or date")
        if periods := self.sheet.periods(date, period, date_order):
            return [*trends(self.keyword_table(stop_words), periods, top)]
        if by is not None:
            groups = self.sheet.groups(by)
            return [*group_keywords(self.keyword_table(stop_words), groups, top)]
        return common_keywords(self.keyword_table(stop_words), top)

    def topics(
        self, count: int | None = None, *, model: Topics | PathLike | None = None, stop_words: Iterable[str] = ()
    ) -> Topics:
        """Sort the texts into topics.

        Args:
            count: How many topics, which needs the ``topics`` extra. Left out, it follows from the texts, up to 50.
            model: Topics that were found before, or their file, to sort these texts into.
            stop_words: Words to leave out of the keywords and names.

        Returns:
            The topics, largest first, with ``labels`` for the texts and ``assign`` for new ones.

        Example:
            >>> import natmal
            >>> topics = natmal.Documents(["배송이 느려요", "배송이 느리네요", "화면이 선명해요"]).topics(2)
            >>> topics.labels.tolist()
            [0, 0, 1]
            >>> sorted(topics[0].keywords)
            ['느리다', '배송']
        """
        if count is not None and model is not None:
            raise InputError("Saved topics have their count already. Merge them to have fewer")
        if count is not None:
            count = _whole_number(count, "The count of topics", 1, min(len(self), _MOST_TOPICS))
        saved = model if model is None or isinstance(model, Topics) else Topics.load(model)
        with self._lock:
            texts = self.sheet.visible
            if saved is None:
                embedded = self._embedded()
                found, labels, scores = TopicModel.fit(self._dense()[0], texts, embedded, count, self.seed)
            else:
                found, embedded = saved.model, saved.model.space.embedded(texts, self.device, self._threads)
                labels, scores = found.assign(embedded)
            table = self.keyword_table(stop_words, found.space.tokenizer)
            topics = summarised(found, self.sheet, embedded.vectors, (labels, scores), table, saved)
        topics.workers, topics.device = self.workers, self.device
        return topics

    def duplicates(self, similarity: float = 0.9) -> list[list[int]]:
        """Find the texts that are copies of each other, but for spacing, punctuation, letter case and typos.

        Texts that differ in a number, a sign, a negation or a word are not copies.

        Args:
            similarity: The share of letters that two copies have in common, from 0.7 to 1. The default allows one
                typo in ten letters, and 1 allows none.

        Returns:
            The rows of each group of two or more texts, in order. Blank texts are in no group.

        Example:
            >>> import natmal
            >>> natmal.Documents(["정말 재밌어요", "정말 재미없어요", "정말재밋어요!!"]).duplicates()
            [[0, 2]]
        """
        similarity = _share(similarity, "similarity", _LOWEST_SIMILARITY)
        tagger = spelling_tokenizer(self._given_tokenizer)
        return duplicate_groups(self.sheet.visible, similarity, tagger, self._threads)

    def describe(self) -> dict[str, Any]:
        """Sum the index up, as ``natmal info`` does.

        Returns:
            Its sizes and settings, as plain values.
        """
        index = self._index()
        kept = {"kept_columns": list(index.sheet.kept)} if index.sheet.kept else {}
        sizes = {"texts": len(index.vectors), "ngrams": len(index.ngrams.buckets)}
        return sizes | index.space.describe() | kept | {"seed": self.seed}

    def to_record(self) -> Record:
        """Turn the index into plain data, making first whatever has not been needed yet.

        Returns:
            A record, which shares the index's arrays.
        """
        index = self._index()
        sheet = index.sheet
        header = {
            "seed": self.seed,
            "table_layout": sheet.layout,
            "kept": list(sheet.kept),
            "id_column": self.id_column,
        }
        columns = {f"kept{number}": values for number, values in enumerate(sheet.kept.values())}
        record = Record(self.kind, header, {"texts": sheet.texts, "embeddings": index.vectors, **columns})
        return record.with_part("index", index.ngrams.to_record()).with_part("space", index.space.to_record())

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        """Make an index from plain data.

        Args:
            record: What ``to_record`` gave.
            tokenizer: The function that cut the texts, if it was the user's own.

        Returns:
            The index.
        """
        texts, seed = record.items("texts"), record.header["seed"]
        record.require(set(map(type, texts)) == {str}, "texts")
        record.require(isinstance(seed, int) and 0 <= seed < 2**32, "seed")
        kept = {name: record.items(f"kept{number}") for number, name in enumerate(record.header["kept"])}
        record.require(all(len(values) == len(texts) for values in kept.values()), "kept columns")
        record.require(record.header["id_column"] in (None, *kept), "id column")
        documents = cls(texts, seed=seed)
        documents.sheet = Sheet(documents.texts, kept, dict(record.header["table_layout"]))
        documents.id_column = record.header["id_column"]
        if "space" in record.header:
            space = Space.from_record(record.part("space"), tokenizer)
            vectors = record.array("embeddings", np.float32, (len(texts), len(space.mean)))
            ngrams = NgramIndex.from_record(record.part("index"), space.tokenizer, len(texts))
            documents._given_tokenizer = documents._made_tokenizer = space.tokenizer
            documents._made_dense = space, vectors
            documents._made_index = SearchIndex(documents.sheet, ngrams, space, vectors)
            return documents

        note("This index is of an older release, and is made again from its texts. Save it again to skip that")
        if WordAverages.kind in record.header:
            documents._given_vectors = WordAverages.from_record(record.part(WordAverages.kind), tokenizer).wv
        if PretrainedEncoder.kind in record.header:
            documents._given_encoder = PretrainedEncoder.from_record(record.part(PretrainedEncoder.kind))
        return documents
