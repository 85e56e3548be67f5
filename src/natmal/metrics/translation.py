"""How near generated texts are to their references."""

import re
from collections.abc import Sequence

from natmal.errors import import_extra
from natmal.text import Mecab, normalise


def _tidied(texts: Sequence[str]) -> list[str]:
    return [" ".join(normalise(text).split()) for text in texts]


def _in_morphemes(texts: Sequence[str]) -> list[str]:
    return [" ".join(morphemes) for morphemes in Mecab().morphs_batch(texts)]


def report(references: Sequence[str], hypotheses: Sequence[str]) -> dict[str, float]:
    """The share of exact matches, and sacreBLEU's chrF and BLEU from 0 to 100. BLEU counts Korean by morphemes."""
    sacrebleu = import_extra("sacrebleu", "nn")
    references, hypotheses = _tidied(references), _tidied(hypotheses)
    korean_rows = sum(bool(re.search("[가-힣]", text)) for text in references)
    if korean_rows > len(references) / 2:
        metric = sacrebleu.BLEU(tokenize="none", force=True)
        bleu = metric.corpus_score(_in_morphemes(hypotheses), [_in_morphemes(references)])
    else:
        bleu = sacrebleu.BLEU(force=True).corpus_score(hypotheses, [references])
    exact = sum(reference == hypothesis for reference, hypothesis in zip(references, hypotheses, strict=True))
    return {
        "rows": len(references),
        "exact": exact / len(references),
        "chrf": sacrebleu.CHRF().corpus_score(hypotheses, [references]).score,
        "bleu": bleu.score,
    }
