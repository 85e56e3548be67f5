"""natmal's own word vectors: storage, queries, subwords, evaluation, and the named training presets."""
