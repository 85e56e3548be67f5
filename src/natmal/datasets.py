"""Public Korean data sets by name."""

from pathlib import Path

from natmal.readers.downloads import fetch
from natmal.readers.sources import Labelled, TextSource

SAMPLE_FILE = Path(__file__).parent / "data" / "sample_reviews.tsv"


def load(name: str, split: str = "train") -> Labelled:
    """``texts, labels = load("nsmc")``. Files are downloaded once, verified and cached.

    ``nsmc`` is the Naver sentiment movie corpus (Lucy Park; CC0), with the splits train and test.
    ``kornli`` is KorNLI (Kakao Brain; CC BY-SA 4.0), with train, dev and test; its texts are pairs.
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
