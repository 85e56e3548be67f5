"""What the other tasks' accuracy is compared with. None of these uses natmal."""

import math
from collections import Counter, defaultdict

from common import WORK


def feature_crf(train, train_tags, test):
    """CRFsuite on each token's form, prefixes and suffixes, its neighbours', and pairs and triples of forms."""
    import pycrfsuite

    def features(sentence):
        padded = ["<s>", "<s>", *sentence, "</s>", "</s>"]
        for at in range(2, len(padded) - 2):
            near = {offset: padded[at + offset] for offset in range(-2, 3)}
            yield [
                "bias",
                *(f"{offset}={token}" for offset, token in near.items()),
                *(f"{offset}:{n}<{near[offset][:n]}" for offset in (-1, 0, 1) for n in (1, 2, 3)),
                *(f"{offset}:{n}>{near[offset][-n:]}" for offset in (-1, 0, 1) for n in (1, 2, 3)),
                *(f"{offset}+1={near[offset]}|{near[offset + 1]}" for offset in range(-2, 2)),
                *(f"{offset}+2={near[offset]}|{near[offset + 1]}|{near[offset + 2]}" for offset in range(-2, 1)),
                *(f"{offset}digit" for offset, token in near.items() if token.isdigit()),
            ]

    trainer = pycrfsuite.Trainer(verbose=False, params={"c1": 0.05, "c2": 0.05, "max_iterations": 100})
    for sentence, tags in zip(train, train_tags, strict=True):
        trainer.append(list(features(sentence)), tags)
    trainer.train(str(WORK / "crfsuite"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(WORK / "crfsuite"))
    return [tagger.tag(list(features(sentence))) for sentence in test]


def nearest_translations(sources, targets, queries):
    """The target of the training source that is nearest by TF-IDF over character 1- to 3-grams."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 3), sublinear_tf=True)
    known = vectoriser.fit_transform(sources)
    return [targets[at] for at in (vectoriser.transform(queries) @ known.T).toarray().argmax(axis=1)]


def kneser_ney_perplexity(train, test):
    """Interpolated trigrams with modified Kneser-Ney discounts (Chen and Goodman). A text's end is a token."""

    def trigrams(texts):
        for text in texts:
            padded = ["<s>", "<s>", *text, "</s>"]
            yield from zip(padded, padded[1:], padded[2:], strict=False)

    counts = [Counter(trigrams(train))]
    for _ in range(2):  # a shorter n-gram counts its different predecessors, unless it can have none
        shorter = Counter()
        for gram, count in counts[0].items():
            shorter[gram[1:]] += count if gram[1] == "<s>" else 1
        counts.insert(0, shorter)
    orders = []
    for grams in counts:
        n = Counter(grams.values())
        share = n[1] / (n[1] + 2 * n[2])
        discounts = [0, *(k - (k + 1) * share * n[k + 1] / n[k] for k in (1, 2, 3))]
        contexts = defaultdict(lambda: [0, 0.0])
        for gram, count in grams.items():
            contexts[gram[:-1]][0] += count
            contexts[gram[:-1]][1] += discounts[min(count, 3)]
        orders.append((grams, discounts, dict(contexts)))

    def probability(gram):
        estimate = 1 / len(counts[0])
        for size, (grams, discounts, contexts) in enumerate(orders, 1):
            if gram[-size:-1] in contexts:
                (total, freed), count = contexts[gram[-size:-1]], grams[gram[-size:]]
                estimate = (count - discounts[min(count, 3)] + freed * estimate) / total
        return estimate

    logs = [math.log(probability(gram)) for gram in trigrams(test)]
    return math.exp(-sum(logs) / len(logs))
