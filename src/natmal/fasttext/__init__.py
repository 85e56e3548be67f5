"""The Python interface of the ``fasttext`` package: ``from natmal import fasttext``."""

from natmal.fasttext import FastText, util
from natmal.fasttext.FastText import BOW, EOS, EOW, load_model, tokenize, train_supervised, train_unsupervised

__all__ = ["BOW", "EOS", "EOW", "FastText", "load_model", "tokenize", "train_supervised", "train_unsupervised", "util"]
