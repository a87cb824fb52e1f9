"""Look through the bytes of delimited text."""

from numpy import ndarray

from naivete.kernels.jit import kernel
from naivete.kernels.lanes import item

_QUOTE, _PLUS, _ZERO, _NINE = b'"+09'


@kernel
def has_padded_number(text: ndarray, separator: int) -> bool:
    """Whether any cell but the first starts with 0 or +, and then a digit.

    It reads to the end without a branch, so that the compiler can use vectors.
    """
    found = False
    for at in range(len(text) - 2):
        before, first, second = item(text, at), item(text, at + 1), item(text, at + 2)
        starts_cell = (before <= _QUOTE) | (before == separator)  # Also spaces and line ends.
        is_padding = (first == _ZERO) | (first == _PLUS)
        found |= starts_cell & is_padding & (second >= _ZERO) & (second <= _NINE)
    return found
