"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Model = Annotated[
    Path, Argument(metavar="MODEL", help="A natmal model, or a word2vec, GloVe, fastText or gensim file.")
]
Data = Annotated[
    list[str],
    Argument(metavar="DATA", help="Text or tables: files, folders, patterns, - for standard input, nsmc or kornli."),
]
Output = Annotated[Path, Option("--output", "-o", help="The file to write.")]
OptionalOutput = Annotated[
    Path | None, Option("--output", "-o", help="The file to write, in place of standard output.")
]
JsonLines = Annotated[bool, Option("--json", help="Write JSON Lines.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Top = Annotated[int, Option("--top", "-n", min=1, help="How many to show.")]
Workers = Annotated[int, Option(help="Threads and processes; -1 is all cores.")]
Device = Annotated[str, Option(help="Where networks run: auto, cpu, cuda or mps.")]
Beam = Annotated[int | None, Option(min=1, help="Paths that the search keeps; 1 is greedy.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler, whose workers can read the same files.")
]
Host = Annotated[str, Option(help="The address to listen on. Any but loopback needs a token in NATMAL_TOKEN.")]
Port = Annotated[int, Option(min=0, max=65535, help="The port; 0 takes a free one.")]
Seed = Annotated[int, Option(help="Seed of the random choices.")]
