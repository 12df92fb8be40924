"""The solvers against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.linalg

import gpunn


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


@pytest.fixture(params=[np.float64, np.complex128])
def definite(request, random):
    a = random(3, 5, 5, dtype=request.param)
    return a @ adjoint(a) + 5 * np.eye(5)


def test_cholesky(kind, definite):
    wanted = np.linalg.cholesky(definite)
    kind.close(gpunn.cholesky(kind.put(np.tril(definite))), wanted)
    kind.close(gpunn.cholesky(kind.put(np.triu(definite)), upper=True), adjoint(wanted))


def test_solve_and_inverse(kind, definite, random):
    a, b = kind.put(definite), random(5, 2, dtype=definite.dtype)
    wanted = np.linalg.inv(definite) @ b
    kind.close(gpunn.inv(a), np.linalg.inv(definite))
    kind.close(gpunn.solve(a, kind.put(b)), wanted)
    kind.close(gpunn.solve(a, kind.put(b[:, 0]), assume_a="positive_definite"), wanted[..., 0])
    upper = scipy.linalg.solve_triangular(definite[0], b)
    kind.close(gpunn.solve_triangular(a[0], kind.put(b)), upper)


def test_eigh(kind, definite):
    values, vectors = gpunn.eigh(kind.put(definite))
    kind.close(values, np.linalg.eigvalsh(definite))
    kind.close(gpunn.eigvalsh(kind.put(definite)), np.linalg.eigvalsh(definite))
    values, vectors = kind.get(values), kind.get(vectors)
    np.testing.assert_allclose(vectors * values[:, None] @ adjoint(vectors), definite, 0, 1e-12)


def test_lu(kind, random):
    a = random(5, 5, dtype=float)
    lu, pivots = gpunn.lu_factor(kind.put(a))
    kind.close(lu, scipy.linalg.lu_factor(a)[0])
    np.testing.assert_array_equal(kind.get(pivots), scipy.linalg.lu_factor(a)[1])


@pytest.mark.parametrize("shape", [(6, 4), (4, 6)])
def test_rectangles(kind, random, shape):
    a, b = random(*shape, dtype=float), random(shape[0], 2, dtype=float)
    q, r = map(kind.get, gpunn.qr(kind.put(a)))
    np.testing.assert_allclose(q @ r, a, 0, 1e-13)
    np.testing.assert_allclose(abs(r), abs(np.linalg.qr(a)[1]), 0, 1e-13)
    u, s, vh = map(kind.get, gpunn.svd(kind.put(a)))
    np.testing.assert_allclose(u * s @ vh, a, 0, 1e-13)
    kind.close(gpunn.svdvals(kind.put(a)), scipy.linalg.svdvals(a))
    kind.close(gpunn.lstsq(kind.put(a), kind.put(b)), np.linalg.lstsq(a, b, None)[0])


def test_a_failure_names_its_matrix(kind, definite):
    definite[1] *= -1
    with pytest.raises(
        gpunn.LinAlgError, match="gpunn_cholesky: matrix 1 .* not positive definite"
    ):
        gpunn.cholesky(kind.put(definite))
    with pytest.raises(gpunn.LinAlgError, match="the matrix is singular"):
        gpunn.inv(kind.put(np.zeros((2, 2))))


def test_info_takes_the_failure(definite):
    definite[1] *= -1
    info = np.empty(3, np.int32)
    factors = gpunn.cholesky(definite, info=info)
    assert info.tolist() == [0, 2, 0]
    assert np.isnan(factors).any((1, 2)).tolist() == [False, True, False]
