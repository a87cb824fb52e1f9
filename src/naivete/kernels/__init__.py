"""All compiled code. A kernel takes plain arrays, and knows nothing of tables or models.

`jit`, `internals`, `lanes`, `tiles`, `sparse`, `hashing` and `threads` are what kernels are built
from. Every other module holds the kernels of one job, and opens with the layout of its data.
"""
