"""gensim's conversion scripts."""
