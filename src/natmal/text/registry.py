"""Tokenizers by name, and from what a model file records."""

from typing import Any

from natmal.errors import ArgumentError, InputError
from natmal.text.morphemes import Auto, Kiwi, Mecab
from natmal.text.reversible import Marked, reversible
from natmal.text.simple import Jamo, Syllable, Whitespace, Words
from natmal.text.subword import Subword
from natmal.text.tokenizer import Custom, Tokenizer, TokenizerLike

TOKENIZERS: dict[str, type[Tokenizer]] = {
    kind.name: kind for kind in (Auto, Mecab, Kiwi, Subword, Syllable, Jamo, Words, Whitespace)
}


def make_tokenizer(choice: TokenizerLike, **options: Any) -> Tokenizer:
    """A tokenizer from its name and options, or from a function that takes a string and returns tokens."""
    if isinstance(choice, Tokenizer):
        return choice
    if callable(choice):
        return Custom(choice)
    if not isinstance(choice, str) or choice.lower() not in TOKENIZERS:
        raise InputError(f"Unknown tokenizer {choice!r}. Choose one of: {', '.join(TOKENIZERS)}")
    kind = TOKENIZERS[choice.lower()]
    if unknown := options.keys() - kind.__dataclass_fields__.keys():
        raise ArgumentError(f"The {kind.name} tokenizer has no option {', '.join(sorted(unknown))}")
    return kind(**options)


def restore_tokenizer(spec: dict[str, Any] | None, given: TokenizerLike | None = None) -> Tokenizer | None:
    """The tokenizer that a model was saved with; ``given`` supplies one that could not be saved."""
    if given is not None:
        return reversible(make_tokenizer(given)) if spec and spec.get("marked") else make_tokenizer(given)
    if spec is None:
        return None
    options = dict(spec)
    if options.pop("marked", False):
        return Marked(restore_tokenizer(options))  # type: ignore[arg-type]
    name = options.pop("name")
    if name == Custom.name:
        raise ArgumentError(
            f"This model was trained with your own tokenizer ({options['function']}), which a model file "
            "cannot hold. Pass it again in Python: natmal.load(path, tokenizer=...)"
        )
    return make_tokenizer(name, **options)
