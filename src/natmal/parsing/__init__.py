"""gensim's filters for English text."""

from natmal.parsing.porter import PorterStemmer
from natmal.parsing.preprocessing import (
    preprocess_documents,
    preprocess_string,
    remove_stopwords,
    split_alphanum,
    stem_text,
    strip_multiple_whitespaces,
    strip_non_alphanum,
    strip_numeric,
    strip_punctuation,
    strip_short,
    strip_tags,
)

__all__ = [
    "PorterStemmer",
    "preprocess_documents",
    "preprocess_string",
    "remove_stopwords",
    "split_alphanum",
    "stem_text",
    "strip_multiple_whitespaces",
    "strip_non_alphanum",
    "strip_numeric",
    "strip_punctuation",
    "strip_short",
    "strip_tags",
]
