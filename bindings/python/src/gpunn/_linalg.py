"""Factorisations and linear systems, for one matrix or a batch.

Each function waits for its result, and raises LinAlgError if a matrix fails. Given `info`, an int32
array of the batch's shape, it does neither: that gets a status for each matrix, 0 for success, and
a matrix that fails gives NaN.
"""

from typing import Any, Literal

from ._call import Array, call


def _factor(name: str, inputs: dict[str, Any], outputs: str, info: Any, **options: Any) -> Any:
    wanted = {**dict.fromkeys(outputs.split()), "statuses": info}
    *results, _ = call(name, inputs, wanted, check=info is None, **options)
    return tuple(results) if len(results) > 1 else results[0]


def _system(name: str, a: Any, b: Any, info: Any, **options: Any) -> Any:
    """As in NumPy, a b with one axis is one column."""
    if getattr(b, "ndim", None) == 1:
        return _system(name, a, b[:, None], info, **options)[..., 0]
    return _factor(name, {"a": a, "b": b}, "x", info, **options)


def _transposed(a: Any) -> Any:
    return a.swapaxes(-1, -2)


def cholesky(a: Array, *, upper: bool = False, info: Array | None = None) -> Array:
    """l with a = l @ l^H, from a's lower triangle; or u with a = u^H @ u, from its upper one."""
    if upper:
        factor: Array = _transposed(cholesky(_transposed(a), info=info))
    else:
        factor = _factor("cholesky", {"a": a}, "l", info)
    return factor


def lu_factor(a: Array, *, info: Array | None = None) -> tuple[Array, Array]:
    """(lu, pivots), as scipy.linalg.lu_factor: the pivots count from 0."""
    factors: tuple[Array, Array] = _factor("lu", {"a": a}, "lu pivots", info)
    return factors


def qr(a: Array, *, info: Array | None = None) -> tuple[Array, Array]:
    """The reduced (q, r)."""
    factors: tuple[Array, Array] = _factor("qr", {"a": a}, "q r", info)
    return factors


def solve(
    a: Array,
    b: Array,
    *,
    assume_a: Literal["general", "positive_definite"] = "general",
    info: Array | None = None,
) -> Array:
    """x with a @ x = b. Of a positive definite a, the lower triangle is read."""
    x: Array = _system("solve", a, b, info, structure=assume_a)
    return x


def solve_triangular(
    a: Array,
    b: Array,
    *,
    lower: bool = False,
    unit_diagonal: bool = False,
    info: Array | None = None,
) -> Array:
    """As scipy.linalg.solve_triangular."""
    structure = "lower_triangular" if lower else "upper_triangular"
    x: Array = _system("solve", a, b, info, structure=structure, unit_diagonal=unit_diagonal)
    return x


def inv(a: Array, *, info: Array | None = None) -> Array:
    """The inverse."""
    inverse: Array = _factor("inverse", {"a": a}, "inverse", info)
    return inverse


def lstsq(
    a: Array,
    b: Array,
    rcond: float | None = None,
    *,
    full_rank: bool = False,
    info: Array | None = None,
) -> Array:
    """The shortest x that minimises |a @ x - b|: the first result of numpy.linalg.lstsq."""
    x: Array = _system("least_squares", a, b, info, cutoff=rcond, full_rank=full_rank)
    return x


def eigh(a: Array, *, info: Array | None = None) -> tuple[Array, Array]:
    """(values, vectors) of a Hermitian a, from its lower triangle. The values ascend."""
    factors: tuple[Array, Array] = _factor("eigh", {"a": a}, "values vectors", info)
    return factors


def eigvalsh(a: Array, *, info: Array | None = None) -> Array:
    """The values of eigh."""
    values: Array = _factor("eigh", {"a": a}, "values", info)
    return values


def svd(a: Array, *, info: Array | None = None) -> tuple[Array, Array, Array]:
    """(u, s, vh), as numpy.linalg.svd with full_matrices=False."""
    factors: tuple[Array, Array, Array] = _factor("svd", {"a": a}, "u values vh", info)
    return factors


def svdvals(a: Array, *, info: Array | None = None) -> Array:
    """The singular values, which descend."""
    values: Array = _factor("svd", {"a": a}, "values", info)
    return values
