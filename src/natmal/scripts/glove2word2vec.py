"""Give a GloVe file the header of word2vec's format. ``natmal.load`` opens GloVe's files as they are.

Usage: python -m natmal.scripts.glove2word2vec --input GLOVE_FILE --output WORD2VEC_FILE
"""

import argparse
import codecs
import itertools
import sys
from collections.abc import Iterator

from natmal._support.files import PathLike, reading, writing
from natmal.errors import FormatError, NatmalError
from natmal.formats.word2vec_files import has_header, usual_width

_LINES_THAT_SHOW_THE_WIDTH = 20


def _rows(path: PathLike) -> Iterator[bytes]:
    with reading(path) as stream:
        first = stream.readline().removeprefix(codecs.BOM_UTF8)
        lines = stream if has_header(first) else itertools.chain([first], stream)
        yield from (line for line in lines if not line.isspace() and line)


def get_glove_info(glove_file_name: PathLike) -> tuple[int, int]:
    """Measure a GloVe file.

    Args:
        glove_file_name: The file, plain or compressed.

    Returns:
        The number of vectors, and their size.
    """
    rows = _rows(glove_file_name)
    head = list(itertools.islice(rows, _LINES_THAT_SHOW_THE_WIDTH))
    if not (size := usual_width(head)):
        raise FormatError(f"{glove_file_name} is not a GloVe file: its lines do not end in numbers")
    return len(head) + sum(1 for _ in rows), size


def glove2word2vec(glove_input_file: PathLike, word2vec_output_file: PathLike) -> tuple[int, int]:
    """Copy a GloVe file, with word2vec's header before its rows.

    Args:
        glove_input_file: The file to read, plain or compressed.
        word2vec_output_file: The file to write.

    Returns:
        The number of vectors, and their size.

    Example:
        >>> from pathlib import Path
        >>> from natmal.scripts.glove2word2vec import glove2word2vec
        >>> _ = Path("glove.txt").write_text("actor 1 0 0\\nmusic 0 1 0\\n")
        >>> glove2word2vec("glove.txt", "word2vec.txt")
        (2, 3)
    """
    shape = get_glove_info(glove_input_file)
    with writing(word2vec_output_file) as stream:
        stream.write(b"%d %d\n" % shape)
        stream.writelines(_rows(glove_input_file))
    return shape


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Give a GloVe file the header of word2vec's format.")
    parser.add_argument("-i", "--input", required=True, help="The GloVe file.")
    parser.add_argument("-o", "--output", required=True, help="The file to write.")
    arguments = parser.parse_args()
    try:
        glove2word2vec(arguments.input, arguments.output)
    except (NatmalError, OSError) as error:
        sys.exit(f"error: {error}")
