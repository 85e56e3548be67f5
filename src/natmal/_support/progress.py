"""What natmal tells the user while it works. All of it goes to standard error."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger("natmal")

Advance = Callable[..., None]


def note(message: str) -> None:
    """Report a choice made on the user's behalf. As a warning, it shows even if logging is not set up."""
    logger.warning(message)


def _shows_bars() -> bool:
    in_view = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return in_view and logger.isEnabledFor(logging.WARNING)


@contextmanager
def progress_bar(title: str, total: float | None, unit: str) -> Iterator[Advance]:
    """Yield ``advance(amount, detail="")``, which any thread may call.

    The bar shows on terminals and in notebooks, unless the ``natmal`` logger is set above WARNING.
    """
    if not _shows_bars():
        yield lambda amount, detail="": None
        return

    from tqdm import tqdm  # the text bar: it needs no widgets to work in a notebook

    layout = "{desc} {percentage:3.0f}%|{bar}| {rate_fmt}{postfix}, {remaining} left" if total else None
    with tqdm(
        desc=title, total=total, unit=f" {unit}", unit_scale=True, bar_format=layout, delay=0.2, leave=False
    ) as bar:

        def advance(amount: float, detail: str = "") -> None:
            with bar.get_lock():
                if detail:
                    bar.set_postfix_str(detail, refresh=False)
                bar.update(amount)

        yield advance
