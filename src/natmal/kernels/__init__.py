"""All Numba code. Arrays and scalars go in, arrays and scalars come out.

Kernels check no bounds: callers validate shapes first. Importing any module here loads Numba,
so other packages import them only where they are about to run one.
"""
