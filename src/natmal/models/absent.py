"""The parts of gensim that natmal leaves out."""

from typing import NoReturn

TOPIC_MODELS = frozenset(
    {
        "AuthorTopicModel",
        "CoherenceModel",
        "EnsembleLda",
        "HdpModel",
        "LdaModel",
        "LdaMulticore",
        "LdaSeqModel",
        "LogEntropyModel",
        "LsiModel",
        "Nmf",
        "NormModel",
        "OkapiBM25Model",
        "RpModel",
        "TfidfModel",
    }
)


def refuse(name: str) -> NoReturn:
    """Say why ``natmal.models`` has no attribute of this name.

    For a topic model the error is an ``ImportError``, whose message, unlike an ``AttributeError``'s, a failed
    ``from natmal.models import ...`` shows.
    """
    if name in TOPIC_MODELS or name in map(str.lower, TOPIC_MODELS):
        raise ImportError(
            f"Topic models and term weightings, such as {name}, are not part of natmal. Import it from gensim.models; "
            "the two libraries work side by side"
        )
    raise AttributeError(f"module 'natmal.models' has no attribute {name!r}")
