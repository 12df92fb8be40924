"""How arrays, streams, threads and errors pass between Python and the library."""

import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import torch_on

import gpunn

EYE = np.eye(3, dtype=np.float32)
IMAGE = np.ones((1, 1, 4, 4), np.float32)


@pytest.mark.parametrize(
    "error, text, attempt",
    [
        (gpunn.InvalidError, "^gpunn_gemm: .*3.*2", lambda: gpunn.gemm(EYE, EYE[:2])),
        (ValueError, "one type", lambda: gpunn.gemm(EYE, EYE.astype(float))),
        (ValueError, "a has rank 1", lambda: gpunn.gemm(EYE[0], EYE)),
        (ValueError, "'rleu'.* relu, gelu", lambda: gpunn.gemm(EYE, EYE, activation="rleu")),
        (ValueError, "output must be given", lambda: gpunn.gemm(EYE, EYE, beta=1)),
        (ValueError, "overlaps", lambda: gpunn.gemm(EYE, EYE, out=EYE)),
        (ValueError, "read-only", lambda: gpunn.gemm(EYE, EYE, out=np.broadcast_to(EYE, (3, 3)))),
        (ValueError, "3 values.* 2 spatial", lambda: gpunn.conv(IMAGE, IMAGE, stride=(1, 1, 1))),
        (ValueError, "stride is 1.5", lambda: gpunn.conv(IMAGE, IMAGE, stride=1.5)),
        (ValueError, "no axis 5", lambda: gpunn.rfft(EYE, axis=5)),
        (ValueError, "1 or more", lambda: gpunn.fft(EYE, 0)),
        (ValueError, "9 axes", lambda: gpunn.copy(np.ones((1,) * 9))),
        (ValueError, "no such call", lambda: gpunn.call("gem", {"a": EYE}, {})),
        (ValueError, "'beat'.* alpha, beta", lambda: gpunn.call("gemm", {"a": EYE}, {}, beat=1)),
        (TypeError, "int64", lambda: gpunn.fft(np.arange(4))),
        (TypeError, "not a list", lambda: gpunn.fft([1.0, 2.0])),
        (TypeError, "one kind", lambda: gpunn.gemm(EYE, [[1.0]])),
        (TypeError, "stride takes", lambda: gpunn.conv(IMAGE, IMAGE, stride=object())),
        (OverflowError, "", lambda: gpunn.conv(IMAGE, IMAGE, groups=2**70)),
    ],
)
def test_bad_input_is_named(error, text, attempt):
    with pytest.raises(error, match=text or None):
        attempt()


def test_read_only_reversed_and_repeated_inputs(random):
    a, b = np.broadcast_to(random(4), (3, 4)), random(4, 5)[::-1, ::-2]
    np.testing.assert_allclose(gpunn.gemm(a, b, alpha=np.float32(2)), 2 * a @ b, 0, 1e-5)


def test_out_is_written_where_it_lies(kind, random):
    whole = kind.put(np.zeros((3, 6), np.float32))
    if kind.name.startswith("jax"):
        with pytest.raises(TypeError, match="does not write"):
            gpunn.copy(kind.put(EYE), out=whole[:, ::2])
        return
    gpunn.gemm(kind.put(EYE), kind.put(EYE), out=whole[:, ::2])
    kind.close(whole, np.kron(EYE, [1, 0]))


def test_no_array_is_kept(random):
    a = random(3, 3)
    result = gpunn.gemm(a, a)
    with pytest.raises(ValueError):
        gpunn.gemm(a, a[:2])
    references = weakref.ref(a), weakref.ref(result)
    del a, result
    assert [reference() for reference in references] == [None, None]


def test_threads_run_during_a_call(random):
    """With a long switch interval, the other thread runs only if this one lets the GIL go."""
    a, go, ran = random(300, 300), threading.Event(), []
    gpunn.gemm(a, a, out=(out := np.empty_like(a)))
    thread = threading.Thread(target=lambda: ran.append(go.wait()))
    thread.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        go.set()
        for _ in range(2000):
            if not ran:
                gpunn.gemm(a, a, out=out)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_threads_have_contexts_of_their_own(kind, random):
    inputs = [random(n, n) for n in range(1, 25)]
    with ThreadPoolExecutor(4) as pool:
        for a, got in zip(inputs, pool.map(lambda a: gpunn.gemm(*[kind.put(a)] * 2), inputs)):
            kind.close(got, a @ a)


def test_settings_and_the_choice():
    assert gpunn.set_precision("ieee") == "default"
    assert gpunn.set_precision("default") == "ieee"
    with pytest.raises(ValueError, match="accurate"):
        gpunn.set_precision("tf32")
    gpunn.gemm(EYE, EYE)
    assert gpunn.last_choice().method in gpunn.last_choice().reason != ""


def test_check_returns_the_diagnosis(monkeypatch):
    assert "architecture" in gpunn.check(files_only=True)["host"]
    monkeypatch.setenv("GPUNN_DISABLE", "cuda")
    report = gpunn.check(["cuda"], files_only=True)
    assert report["ok"] is False and report["findings"][0]["severity"] == "error"
    with pytest.raises(gpunn.InvalidError, match="cudaa"):
        gpunn.check("cudaa")


def test_torch_flags_are_honoured(device):
    torch = torch_on(device)
    a = torch.randn(3, 3, dtype=torch.complex64, device=device)
    torch.testing.assert_close(gpunn.gemm(a.mH, a), a.mH @ a)
    weight = torch.nn.Parameter(torch.randn(3, 3, device=device))
    with pytest.raises(RuntimeError, match="gpunn.torch"):
        gpunn.gemm(weight, weight)
    saved = weight.exp()
    gpunn.copy(weight.detach(), out=saved.detach())
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        saved.sum().backward()


def test_devices_may_not_mix_on_cuda():
    torch = torch_on("cuda")
    with pytest.raises(ValueError, match="b is on another device than a"):
        gpunn.gemm(torch.ones(2, 2, device="cuda"), torch.ones(2, 2))


def test_torch_cuda_stream_and_graph():
    torch = torch_on("cuda")
    a = torch.zeros(64, 64, device="cuda")
    gpunn.gemm(a, a)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        assert gpunn.gemm(a.fill_(1), a).eq(64).all()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        product = gpunn.gemm(a, a)
    a.fill_(2)
    graph.replay()
    assert product.eq(256).all()


def test_cupy_cuda_streams_may_come_and_go():
    cupy = pytest.importorskip("cupy")
    for value in range(1, 5):
        with cupy.cuda.Stream(non_blocking=True):
            a = cupy.zeros((2048, 2048), "f")
            for _ in range(50):
                a += value
            assert (gpunn.gemm(a[:8, :8], a[:8, :8]).get() == 8 * (50 * value) ** 2).all()
