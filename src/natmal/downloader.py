"""gensim's downloader is not part of natmal, and importing it says so."""

raise ImportError(
    "The downloader is not part of natmal. Fetch the vectors with gensim.downloader.load(name, return_path=True) or "
    "from their publisher, and open the file with natmal.load(path)",
    name=__name__,
)
