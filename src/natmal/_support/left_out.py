"""The parts of gensim that natmal leaves out. Importing one says so, where Python would only say that it is missing."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

TOPIC_MODELS = (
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
)
_USE_GENSIM = "Topic models, their corpora and their indexes are not part of natmal. Import this from gensim"
REASONS = {
    "natmal.downloader": (
        "The downloader is not part of natmal. Fetch the vectors from their publisher, or with "
        "gensim.downloader.load(name, return_path=True), and open the file with natmal.load(path)"
    ),
    "natmal.corpora": _USE_GENSIM,
    "natmal.similarities": _USE_GENSIM,
    # Each class, and the module of its name in lower case.
    **{f"natmal.models.{name}": _USE_GENSIM for model in TOPIC_MODELS for name in (model, model.lower())},
}


class _Explainer:
    """An importer that is asked last, and answers only for the names above."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in REASONS else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        raise ImportError(f"{spec.name}: {REASONS[spec.name]}", name=spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """Never reached; the import system wants a loader to have it."""


def explain_on_import() -> None:
    if not any(isinstance(finder, _Explainer) for finder in sys.meta_path):
        sys.meta_path.append(_Explainer())
