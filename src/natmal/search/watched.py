"""A matrix that users may edit in place, and whose searches are never out of date."""

import weakref

import numpy as np

from natmal._support.arrays import Array
from natmal.search.index import CosineIndex


class WatchedMatrix:
    """Knows whether code outside natmal can write to the matrix.

    NumPy does not report writes, so the matrix is *lent*: as a second array on the same memory, which every view
    that is taken from it keeps alive. While a loan lives, a search keeps nothing and reads the numbers as they are.
    When the last has died, nobody can change them unseen, and searches use the faster settled index again.

    Attributes:
        array: The matrix, for natmal's own use. Whoever writes to it calls ``changed``.
    """

    def __init__(self, array: Array) -> None:
        self._loans: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()
        self.replace(array)

    def __reduce__(self) -> tuple[type, tuple[Array]]:
        return type(self), (self.array,)

    def replace(self, array: Array) -> None:
        """Take an array of natmal's own. It may share memory with the last one, so earlier loans still count."""
        self.array = array
        self._latest_loan: Array | None = None
        self.changed()

    def borrow(self, array: Array) -> None:
        """Take a user's array, which they may go on editing."""
        if array is not self._latest_loan:  # as it is after ``wv.vectors *= 2``
            self._loans[id(array)] = array
            self.replace(array)

    def lend(self) -> Array:
        """The matrix, for a user to read or edit."""
        loan = self._latest_loan
        if loan is None:
            # A view of a view refers straight to the memory's owner, but never past a memoryview.
            loan = self.array if id(self.array) in self._loans else np.asarray(self.array.data)
            self._loans[id(loan)] = self._latest_loan = loan
            self.changed()
        return loan

    def is_held(self) -> bool:
        """Whether a user still has the matrix, or a view of it."""
        self._latest_loan = None
        return bool(self._loans)

    def changed(self) -> None:
        """Forget what was worked out from the numbers."""
        self._settled_index = CosineIndex(self.array)

    def index(self) -> CosineIndex:
        """An index that is right for the present numbers."""
        settled = self._settled_index  # read first: a loan that another thread takes after this line replaces it
        if not self._loans:
            return settled
        # The latest loan was kept until now, so that a loop of look-ups and searches never builds an index in vain.
        self._latest_loan = None
        return CosineIndex(self.array, settled=False)
