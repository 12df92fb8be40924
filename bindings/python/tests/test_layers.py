"""The layers against NumPy and SciPy, and their gradients against finite differences."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, special

import gpunn


@pytest.fixture
def x(random):
    return random(2, 4, 6, 5, dtype=float)


def test_copy_converts(kind):
    got = gpunn.copy(kind.put(np.array([-1, 1.25, 999])), kind.put(np.uint8([0])).dtype, scale=2)
    assert kind.get(got).tolist() == [0, 2, 255]


def test_arithmetic(kind, x):
    a, b = kind.put(x), kind.put(x[0, 0, 0])
    kind.close(gpunn.add(b, a, alpha=3), x[0, 0, 0] + 3 * x)
    kind.close(gpunn.multiply(a, b), x * x[0, 0, 0])
    kind.close(gpunn.sum(a), x.sum())
    kind.close(gpunn.sum(a, (0, -1)), x.sum((0, -1)))
    kind.close(gpunn.sum(a, 1, keepdims=True), x.sum(1, keepdims=True))


def normalise(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def windows(x, fill):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=fill)
    return sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2, ::2]


def lrn(x):
    return x / (2 + 0.5 * ndimage.uniform_filter1d(x * x, 2, 1, mode="constant")) ** 0.75


def with_grad(function, *arguments, **options):
    return (
        lambda x: function(x, *arguments, **options),
        lambda x, grad: function(x, *arguments, **options, grad=grad),
    )


# A reference, the layer, and the gradient of its input.
LAYERS = {
    "silu": (
        lambda x: x * special.expit(x),
        lambda x: gpunn.activate(x, "silu"),
        lambda x, grad: gpunn.activate_grad(x, grad, "silu"),
    ),
    "softmax": (
        lambda x: special.softmax(x, 1),
        lambda x: gpunn.softmax(x, 1),
        lambda x, grad: gpunn.softmax_grad(gpunn.softmax(x, 1), grad, 1),
    ),
    "log_softmax": (
        lambda x: special.log_softmax(x, -1),
        gpunn.log_softmax,
        lambda x, grad: gpunn.softmax_grad(gpunn.log_softmax(x), grad, log=True),
    ),
    "batch_norm": (
        lambda x: normalise(x, (0, 2, 3)),
        lambda x: gpunn.batch_norm(x, None, None, training=True),
        lambda x, grad: gpunn.batch_norm_grad(x, grad)[0],
    ),
    "layer_norm": (
        lambda x: normalise(x, (2, 3)),
        lambda x: gpunn.layer_norm(x, (6, 5)),
        lambda x, grad: gpunn.layer_norm_grad(x, grad, (6, 5))[0],
    ),
    "group_norm": (
        lambda x: normalise(x.reshape(2, 2, -1), 2).reshape(x.shape),
        lambda x: gpunn.group_norm(x, 2),
        lambda x, grad: gpunn.group_norm_grad(x, grad, 2)[0],
    ),
    "lrn": (lrn, *with_grad(gpunn.local_response_norm, 2, 0.5, k=2)),
    "max_pool": (lambda x: windows(x, -np.inf).max((4, 5)), *with_grad(gpunn.max_pool, 3, 2, 1)),
    "avg_pool": (lambda x: windows(x, 0).mean((4, 5)), *with_grad(gpunn.avg_pool, 3, 2, 1)),
    "nearest": (lambda x: x.repeat(2, 2).repeat(3, 3), *with_grad(gpunn.interpolate, (12, 15))),
    "bilinear": (
        lambda x: ndimage.zoom(x, (1, 1, 2, 2), order=1),
        *with_grad(gpunn.interpolate, (12, 10), mode="bilinear", align_corners=True),
    ),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layer_and_gradient(kind, random, x, name):
    reference, forward, backward = LAYERS[name]
    wanted = reference(x)
    kind.close(forward(kind.put(x)), wanted, 1e-12)
    grad, step = random(*wanted.shape, dtype=float), 1e-6 * random(*x.shape, dtype=float)
    change = np.vdot(reference(x + step) - reference(x - step), grad) / 2
    x_grad = kind.get(backward(kind.put(x), kind.put(grad)))
    assert np.vdot(x_grad, step) == pytest.approx(change, 1e-6)


def test_batch_norm_keeps_and_uses_running_statistics(random, x):
    mean, variance, weight, bias = np.zeros(4), np.ones(4), *random(2, 4, 1, 1, dtype=float)
    gpunn.batch_norm(x, mean, variance, training=True, momentum=1)
    np.testing.assert_allclose([mean, variance], [x.mean((0, 2, 3)), x.var((0, 2, 3), ddof=1)])
    wanted = (x - mean[:, None, None]) / np.sqrt(variance + 1e-5)[:, None, None] * weight + bias
    got = gpunn.batch_norm(x, mean, variance, weight.ravel(), bias.ravel())
    np.testing.assert_allclose(got, wanted, 0, 1e-12)
    _, weight_grad, bias_grad = gpunn.batch_norm_grad(x, wanted, weight.ravel())
    np.testing.assert_allclose(weight_grad, (wanted * normalise(x, (0, 2, 3))).sum((0, 2, 3)))
    np.testing.assert_allclose(bias_grad, wanted.sum((0, 2, 3)))


def test_cross_entropy(kind, random):
    logits, labels = random(3, 5), np.array([4, 0, 2])
    loss, grad = gpunn.cross_entropy(kind.put(logits), kind.put(labels))
    kind.close(loss, -special.log_softmax(logits, 1)[range(3), labels])
    kind.close(grad, special.softmax(logits, 1) - np.eye(5)[labels])


def test_dropout_depends_on_its_seed_alone(kind):
    ones = np.ones(4000, np.float32)
    got = gpunn.dropout(kind.put(ones), 0.75, seed=2**64 - 1)
    kind.close(got, gpunn.dropout(ones, 0.75, seed=-1))
    assert set(kind.get(got)) == {0, 4} and 0.9 < kind.get(got).mean() < 1.1
