"""A small language for writing vector code in Python and handing it to LLVM through Numba.

A function under ``@vectorised`` runs once, at compile time. Its Python loops and lists therefore
unroll into registers, and only the emitter's own loops and cases branch at run time.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if "+avx512f" in _FEATURES.split(",") else 8
_STRIP_VECTORS = 13  # AVX2 has sixteen registers, and a loop needs three for itself

_FLOAT, _INT32, _INT64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)


def _constant(element: ir.Type, values: Iterable[float]) -> ir.Constant:
    values = list(values)
    return ir.Constant(ir.VectorType(element, len(values)), values)


class Index:
    """A run-time integer."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value | int) -> None:
        self.builder = builder
        self.value = _INT64(value) if isinstance(value, int) else value

    def _apply(self, operation: Callable[..., ir.Value], other: Index | int) -> Index:
        return Index(self.builder, operation(self.value, _index(other)))

    def __add__(self, other: Index | int) -> Index:
        return self._apply(self.builder.add, other)

    def __sub__(self, other: Index | int) -> Index:
        return self._apply(self.builder.sub, other)

    def __mul__(self, other: Index | int) -> Index:
        return self._apply(self.builder.mul, other)

    def __floordiv__(self, other: Index | int) -> Index:
        return self._apply(self.builder.udiv, other)

    def below(self, other: Index | int) -> ir.Value:
        return self.builder.icmp_signed("<", self.value, _index(other))

    def at_most(self, other: Index | int) -> Index:
        return Index(self.builder, self.builder.select(self.below(other), self.value, _index(other)))

    def skipping(self, gap: Index) -> Index:
        """This number, counted as if ``gap`` were not there."""
        return Index(self.builder, self.builder.select(self.below(gap), self.value, (self + 1).value))

    def round_down(self, power_of_two: int) -> Index:
        return self._apply(self.builder.and_, -power_of_two)


def _index(value: Index | int) -> ir.Value:
    return value.value if isinstance(value, Index) else _INT64(value)


class Vector:
    """Some float32 lanes. LLVM splits a vector that is wider than the processor's registers."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value, self.lanes = builder, value, value.type.count

    def _new(self, value: ir.Value) -> Vector:
        return Vector(self.builder, value)

    def _operand(self, other: Vector | float) -> ir.Value:
        return other.value if isinstance(other, Vector) else _constant(_FLOAT, [float(other)] * self.lanes)

    def _call(self, name: str, *others: Vector | float) -> Vector:
        operands = [self.value, *map(self._operand, others)]
        signature = ir.FunctionType(self.value.type, [self.value.type] * len(operands))
        function = cgutils.get_or_insert_function(self.builder.module, signature, f"{name}.v{self.lanes}f32")
        return self._new(self.builder.call(function, operands))

    def __add__(self, other: Vector | float) -> Vector:
        return self._new(self.builder.fadd(self.value, self._operand(other)))

    def __sub__(self, other: Vector | float) -> Vector:
        return self._new(self.builder.fsub(self.value, self._operand(other)))

    def __mul__(self, other: Vector | float) -> Vector:
        return self._new(self.builder.fmul(self.value, self._operand(other)))

    def __truediv__(self, other: Vector | float) -> Vector:
        return self._new(self.builder.fdiv(self.value, self._operand(other)))

    def __abs__(self) -> Vector:
        return self._call("llvm.fabs")

    def times_plus(self, factor: Vector | float, addend: Vector | float) -> Vector:
        return self._call("llvm.fmuladd", factor, addend)

    def times_plus_between_stores(self, factor: Vector, addend: Vector) -> Vector:
        """``times_plus`` in a loop that stores a vector at each step. With AVX2 a fused one would delay the store."""
        return self * factor + addend if LANES == 8 else self.times_plus(factor, addend)

    def if_below(self, limit: Vector | float, then: Vector | float, otherwise: Vector | float) -> Vector:
        below = self.builder.fcmp_ordered("<", self.value, self._operand(limit))
        return self._new(self.builder.select(below, self._operand(then), self._operand(otherwise)))

    def polynomial(self, coefficients: Sequence[float]) -> Vector:
        """Horner's rule, highest power first."""
        result = self._new(self._operand(coefficients[0]))
        for coefficient in coefficients[1:]:
            result = result.times_plus(self, coefficient)
        return result

    def as_doubles(self) -> Vector:
        """The same lanes in float64. Such vectors can be added to each other, and stored."""
        return self._new(self.builder.fpext(self.value, ir.VectorType(ir.DoubleType(), self.lanes)))

    def shifted_into_exponent(self) -> Vector:
        integers = self.builder.bitcast(self.value, ir.VectorType(_INT32, self.lanes))
        shifted = self.builder.shl(integers, _constant(_INT32, [23] * self.lanes))
        return self._new(self.builder.bitcast(shifted, self.value.type))

    def pick(self, lanes: Iterable[int], other: Vector | None = None) -> Vector:
        """Lanes by number; those of ``other`` follow this vector's."""
        second = (other or self).value
        return self._new(self.builder.shuffle_vector(self.value, second, _constant(_INT32, lanes)))

    def repeated(self, lanes: int = LANES) -> Vector:
        """The first lane in every lane."""
        return self.pick([0] * lanes)

    def padded(self, lanes: int) -> Vector:
        """With zeros after its own lanes."""
        return self.pick((min(lane, self.lanes) for lane in range(lanes)), self._new(self._operand(0.0)))

    def larger(self, other: Vector) -> Vector:
        return self.if_below(other, other, self)

    def folded(self, lanes: int, join: Callable[[Vector, Vector], Vector] = __add__) -> Vector:
        """Join the halves until ``lanes`` are left."""
        if self.lanes == lanes:
            return self
        half = self.lanes // 2
        return join(self.pick(range(half)), self.pick(range(half, self.lanes))).folded(lanes, join)

    def total(self) -> ir.Value:
        return self.builder.extract_element(self.folded(1).value, _INT32(0))


class Variable:
    """A vector that lives across loop iterations; LLVM keeps it in a register."""

    def __init__(self, initial: Vector) -> None:
        self._builder = initial.builder
        self._slot = cgutils.alloca_once(self._builder, initial.value.type)
        self.set(initial)

    def get(self) -> Vector:
        return Vector(self._builder, self._builder.load(self._slot))

    def set(self, vector: Vector) -> None:
        self._builder.store(vector.value, self._slot)

    def add_product(self, left: Vector, right: Vector | float) -> None:
        self.set(left.times_plus(right, self.get()))


class Row:
    """A one-dimensional array, or one row of a matrix."""

    def __init__(self, emit: Emitter, data: ir.Value, length: Index) -> None:
        self._emit, self._builder, self._data, self.length = emit, emit.builder, data, length

    def _address(self, at: Index | int, lanes: int) -> ir.Value:
        self._emit.check_bounds(at, self.length)
        self._emit.check_bounds(at + (lanes - 1), self.length)
        element = self._builder.gep(self._data, [_index(at)], inbounds=True)
        return self._builder.bitcast(element, ir.VectorType(self._data.type.pointee, lanes).as_pointer())

    def index(self, at: Index | int) -> Index:
        element = self._builder.bitcast(self._address(at, 1), self._data.type)
        return Index(self._builder, self._builder.sext(self._builder.load(element), _INT64))

    def load(self, at: Index | int, lanes: int = LANES) -> Vector:
        """Floats, converted on the way if the array holds integers or doubles."""
        value = self._builder.load(self._address(at, lanes), align=1)
        if value.type.element == ir.DoubleType():
            value = self._builder.fptrunc(value, ir.VectorType(_FLOAT, lanes))
        elif value.type.element != _FLOAT:
            value = self._builder.sitofp(value, ir.VectorType(_FLOAT, lanes))
        return Vector(self._builder, value)

    def broadcast(self, at: Index | int, lanes: int = LANES) -> Vector:
        return self.load(at, 1).repeated(lanes)

    def load_strip(self, column: Index, vectors: int) -> list[Vector]:
        return [self.load(column + at * LANES) for at in range(vectors)]

    def store_strip(self, column: Index, vectors: Iterable[Vector]) -> None:
        for at, vector in enumerate(vectors):
            self.store(column + at * LANES, vector)

    def bits(self) -> Row:
        """32-bit items as floats, for moving them unchanged."""
        return Row(self._emit, self._builder.bitcast(self._data, _FLOAT.as_pointer()), self.length)

    def store(self, at: Index | int, vector: Vector) -> None:
        self._builder.store(vector.value, self._address(at, vector.lanes), align=1)

    def put(self, at: Index | int, value: Index) -> None:
        """Store into an array of int64."""
        self._builder.store(value.value, self._builder.bitcast(self._address(at, 1), self._data.type))

    @property
    def address(self) -> Index:
        return Index(self._builder, self._builder.ptrtoint(self._data, _INT64))

    def prefetch(self, at: Index | int, write: bool = True) -> None:
        element = self._builder.gep(self._data, [_index(at)])
        self._emit.prefetch(Index(self._builder, self._builder.ptrtoint(element, _INT64)), write)


class Matrix:
    """A C-contiguous two-dimensional array. The rows of ``overlay`` stand in for its first rows."""

    def __init__(self, emit: Emitter, data: ir.Value, height: Index, width: Index) -> None:
        self._emit, self._data, self.height, self.width = emit, data, height, width
        self.overlay: Matrix | None = None

    def flat(self) -> Row:
        return Row(self._emit, self._data, self.height * self.width)

    def __getitem__(self, row: Index | int) -> Row:
        builder, data = self._emit.builder, self._data
        self._emit.check_bounds(row, self.height)
        if self.overlay:
            covered = Index(builder, _index(row)).below(self.overlay.height)
            data = builder.select(covered, self.overlay._data, data)
        return Row(self._emit, builder.gep(data, [(self.width * row).value], inbounds=True), self.width)


class Emitter:
    """Control flow and constants for the function being compiled."""

    def __init__(self, context: Any, builder: ir.IRBuilder) -> None:
        self._context, self.builder = context, builder

    def wrap(self, kind: types.Type, value: ir.Value) -> Any:
        """Numba's value as a Matrix, Row, Index, Vector or None. A pair of matrices is (matrix, overlay)."""
        if isinstance(kind, types.NoneType):
            return None
        if isinstance(kind, types.BaseTuple):
            matrix, overlay = map(self.wrap, kind, cgutils.unpack_tuple(self.builder, value))
            matrix.overlay = overlay
            return matrix
        if isinstance(kind, types.Array):
            array = self._context.make_array(kind)(self._context, self.builder, value)
            shape = [Index(self.builder, size) for size in cgutils.unpack_tuple(self.builder, array.shape)]
            return (Row if kind.ndim == 1 else Matrix)(self, array.data, *shape)
        if isinstance(kind, types.Integer):
            return Index(self.builder, self._context.cast(self.builder, value, kind, types.int64))
        scalar = self._context.cast(self.builder, value, kind, types.float32)
        return Vector(self.builder, self.builder.insert_element(self.zeros(1).value, scalar, _INT32(0)))

    def check_bounds(self, at: Index | int, length: Index) -> None:
        if self._context.enable_boundscheck:
            cgutils.do_boundscheck(self._context, self.builder, _index(at), length.value)

    def prefetch(self, address: Index, write: bool = True) -> None:
        """Ask for the cache line. Any address is harmless."""
        pointer = self.builder.inttoptr(address.value, ir.IntType(8).as_pointer())
        signature = ir.FunctionType(ir.VoidType(), [pointer.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(self.builder.module, signature, "llvm.prefetch.p0")
        self.builder.call(function, [pointer, _INT32(int(write)), _INT32(3), _INT32(1)])

    def keep_order(self) -> None:
        """Stop LLVM from moving loads across this point, which would take more registers than there are."""
        self.builder.fence("seq_cst", "singlethread")

    def zeros(self, lanes: int = LANES) -> Vector:
        return Vector(self.builder, _constant(_FLOAT, [0.0] * lanes))

    def first_lanes(self, vector: Vector, count: Index | int, fill: Vector | float = 0.0) -> Vector:
        """The vector with ``fill`` from lane ``count`` on."""
        numbers = Vector(self.builder, _constant(_FLOAT, map(float, range(vector.lanes))))
        limit = self.wrap(types.float32, self.builder.sitofp(_index(count), _FLOAT))
        return numbers.if_below(limit.repeated(vector.lanes), vector, fill)

    def loop(self, start: Index | int, stop: Index | int, step: int = 1) -> Iterator[Index]:
        """A run-time loop: the body of ``for i in emit.loop(...)`` is emitted once."""
        bounds = _index(start), _index(stop), _INT64(step)
        with cgutils.for_range_slice(self.builder, *bounds) as (counter, _):
            yield Index(self.builder, counter)
            latch = self.builder.append_basic_block("latch")
            self.builder.branch(latch)
            self.builder.position_at_end(latch)
        # These loops are short and already unrolled by hand; more unrolling only adds branches.
        module = self.builder.module
        identity = ir.MDValue(module, [], name=str(len(module.metadata)))
        no_vectors = module.add_metadata(["llvm.loop.vectorize.enable", ir.IntType(1)(0)])
        identity.operands = (identity, module.add_metadata(["llvm.loop.unroll.disable"]), no_vectors)
        latch.terminator.set_metadata("llvm.loop", identity)

    def slices(self, width: Index) -> Iterator[tuple[Index, int]]:
        """Cover a row of any width with (column, lanes), widest vectors first."""
        start: Index | int = 0
        for lanes in (4 * LANES, LANES, 4, 1):
            stop = width.round_down(lanes)
            for column in self.loop(start, stop, lanes):
                yield column, lanes
            start = stop

    def cases(self, value: Index, choices: Iterable[int]) -> Iterator[int]:
        """Emit the body once for each choice, with the choice as a compile-time constant."""
        after = self.builder.append_basic_block("after_cases")
        switch = self.builder.switch(value.value, after)
        for choice in choices:
            case = self.builder.append_basic_block("case")
            switch.add_case(_INT64(choice), case)
            self.builder.position_at_end(case)
            yield choice
            self.builder.branch(after)
        self.builder.position_at_end(after)

    def strips(self, columns: Index) -> Iterator[tuple[Index, int]]:
        """Cover the first columns of padded rows with (column, vectors): even strips that fit in the registers."""
        vectors = (columns + (LANES - 1)) // LANES
        strips = (vectors + (_STRIP_VECTORS - 1)) // _STRIP_VECTORS
        for strip in self.loop(0, strips):
            first, last = vectors * strip // strips, vectors * (strip + 1) // strips
            for count in self.cases(last - first, range(1, _STRIP_VECTORS + 1)):
                yield first * LANES, count


def vectorised(returns: types.Type = types.void) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn ``function(emit, *arguments)`` into code that kernels call as ``function(*arguments)``."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def define(_: Any, *kinds: types.Type) -> tuple[Any, Callable[..., Any]] | None:
            if any(isinstance(kind, types.Array) and kind.layout != "C" for kind in kinds):
                return None

            def generate(context: Any, builder: ir.IRBuilder, _: Any, values: Sequence[ir.Value]) -> ir.Value:
                emit = Emitter(context, builder)
                result = function(emit, *map(emit.wrap, kinds, values))
                return context.get_dummy_value() if result is None else result

            return returns(*map(types.unliteral, kinds)), generate

        return intrinsic(define)

    return decorate
