"""Public Korean data sets by name."""

from natmal.readers.downloads import fetch
from natmal.readers.sources import Labelled, TextSource


def load(name: str, split: str = "train") -> Labelled:
    """``texts, labels = load("nsmc")``. Files are downloaded once, verified and cached.

    ``nsmc`` is the Naver sentiment movie corpus (Lucy Park; CC0), with the splits train and test.
    ``kornli`` is KorNLI (Kakao Brain; CC BY-SA 4.0), with train, dev and test; its texts are pairs.
    """
    return TextSource(fetch(name if ":" in name else f"{name}:{split}")).labelled()
