"""The options that choose a tokenizer, which every command that cuts text takes."""

import dataclasses
import functools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from natmal.text import Tokenizer


_option = functools.partial(Option, rich_help_panel="Tokenising")
_NAMES = "auto, mecab, okt, kiwi, subword, syllable, jamo, words or whitespace."

UserWords = Annotated[
    Path | None,
    _option(help="A file of words to add to the dictionary: a plain list, or MeCab's, Kiwi's or Komoran's layout."),
]


@dataclasses.dataclass(frozen=True)
class TokenizerOptions:
    """Each field is an option."""

    tokenizer: Annotated[str | None, _option("--tokenizer", help=_NAMES)] = None
    tags: Annotated[bool, _option("--tags", help="Write morphemes with their part of speech: 영화/NNG.")] = False
    keep_pos: Annotated[str, _option(help="Keep only these parts of speech, by prefix: NN,VV,VA.")] = ""
    drop_pos: Annotated[str, _option(help="Leave out these parts of speech: J,E,S.")] = ""
    user_words: UserWords = None
    dictionary_forms: Annotated[
        bool,
        _option("--dictionary-forms", help="Write verbs and adjectives as a dictionary lists them: 봤다 becomes 보다."),
    ] = False

    @property
    def are_given(self) -> bool:
        return self != TokenizerOptions()

    @property
    def change_the_text(self) -> bool:
        """Whether the tokens could not be joined into the text again."""
        return bool(self.tags or self.keep_pos or self.drop_pos or self.dictionary_forms)

    def make(self) -> "Tokenizer":
        """The tokenizer that the options describe, which is ``auto`` unless one is named."""
        from natmal.readers.user_dictionary import read_user_words
        from natmal.text import make_tokenizer

        options = {
            "tags": self.tags,
            "keep": self.keep_pos,
            "drop": self.drop_pos,
            "user_words": read_user_words(self.user_words) if self.user_words else [],
            "dictionary_forms": self.dictionary_forms,
        }
        return make_tokenizer(self.tokenizer or "auto", **{name: value for name, value in options.items() if value})

    def make_if_given(self) -> "Tokenizer | None":
        """None leaves the choice to the model."""
        return self.make() if self.are_given else None
