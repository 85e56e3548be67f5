"""How near written texts are to their references."""

import re
from collections.abc import Sequence
from typing import Any

from natmal.errors import import_extra
from natmal.text import normalise


def report(references: Sequence[str], written: Sequence[str]) -> dict[str, Any]:
    """chrF and BLEU, from 0 to 100, as sacreBLEU has them. BLEU counts Korean by its morphemes."""
    sacrebleu = import_extra("sacrebleu", "nn")
    wanted, given = ([" ".join(normalise(text).split()) for text in texts] for texts in (references, written))
    korean = 2 * sum(bool(re.search("[가-힣]", text)) for text in wanted) > len(wanted)
    bleu = sacrebleu.BLEU(tokenize="ko-mecab" if korean else None, force=True)
    return {
        "rows": len(wanted),
        "exact": sum(map(str.__eq__, wanted, given)) / len(wanted),
        "chrf": sacrebleu.CHRF().corpus_score(given, [wanted]).score,
        "bleu": bleu.corpus_score(given, [wanted]).score,
    }
