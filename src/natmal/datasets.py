"""Public Korean data sets by name."""

from pathlib import Path

from natmal.readers.downloads import fetch
from natmal.readers.sources import Labelled, TextSource

SAMPLE_FILE = Path(__file__).parent / "data" / "sample_reviews.tsv"


def load(name: str, split: str = "train") -> Labelled:
    """Read a public data set. Its files are downloaded once, verified and cached.

    Args:
        name: ``nsmc`` is the Naver sentiment movie corpus (Lucy Park; CC0). ``kornli`` is KorNLI (Kakao Brain;
            CC BY-SA 4.0), whose texts are pairs.
        split: ``train`` or ``test``, or for ``kornli`` also ``dev``.

    Returns:
        ``(texts, labels)``
    """
    return TextSource(fetch(name if ":" in name else f"{name}:{split}")).labelled()


def sample() -> Labelled:
    """Give a small sample of short Korean film reviews, which are model-written. It needs no download.

    Returns:
        ``(texts, labels)``

    Example:
        >>> import natmal
        >>> texts, labels = natmal.datasets.sample()
        >>> len(texts)
        184
    """
    return TextSource(SAMPLE_FILE, "text", "label").labelled()
