"""Training word vectors by a named recipe."""

from typing import Any

from natmal.models.fasttext import FastText
from natmal.models.word2vec import Sentences, Word2Vec
from natmal.vectors.presets import JAMO_NGRAMS, preset_named


def train_vectors(
    corpus: Sentences, preset: str = "skipgram", *, blend: bool | None = None, **settings: Any
) -> Word2Vec:
    """Train word vectors by a named recipe. The corpus is read once.

    Args:
        corpus: Raw texts, lists of tokens, a path or a ``TextSource``.
        preset: ``"skipgram"`` is word2vec's usual recipe. ``"korean"`` is the fastText recipe that measured best on
            Korean. ``"quick"`` takes a second or two. ``"pretraining"`` makes a network's starting vectors, and
            ``"documents"`` vectors for ``embed``. The last three fit their epochs to the corpus's size.
        blend: Whether to finish with ``blend_contexts``. By default the preset decides.
        **settings: Arguments of ``Word2Vec`` or ``FastText``, which take the place of the preset's.
            ``tokenizer`` is ``"auto"`` unless it is given; lists of tokens are kept as they are.

    Returns:
        The trained ``Word2Vec`` or ``FastText``.

    Example:
        >>> import natmal
        >>> texts, _ = natmal.datasets.sample()
        >>> model = train_vectors(texts, "korean", min_count=2)
        >>> model.wv["배우"].shape
        (128,)
    """
    recipe = preset_named(preset)
    chosen: dict[str, Any] = {"tokenizer": "auto", **recipe.settings}
    if settings.get("subwords") == "jamo":
        chosen |= JAMO_NGRAMS
    if settings.get("vectors") is not None:
        chosen.pop("vector_size", None)  # they have their own
    chosen |= settings
    callbacks, trim_rule = chosen.pop("callbacks", ()), chosen.pop("trim_rule", None)
    model = FastText(**chosen) if recipe.model == "fasttext" else Word2Vec(**chosen)

    def settings_for_size(tokens: int) -> dict[str, int]:
        sized = recipe.settings_for_size(tokens)
        return {name: value for name, value in sized.items() if name == "workers" or name not in settings}

    model._build_and_train(corpus, trim_rule, callbacks, settings_for_size)

    if blend is None:
        blend = recipe.blend and model.syn1neg is not None and not settings.get("freeze")
    if blend:
        model.blend_contexts()
    return model
