"""The device engine against the oracle: on PyTorch's CPU tensors, and on a GPU if there is one."""

import numpy as np
import pytest

from tests.oracle import Oracle
from tonari import KNeighborsClassifier

torch = pytest.importorskip("torch")
gpu = pytest.importorskip("tonari.search.gpu")
no_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=no_gpu)])
def device(request):
    return request.param


@pytest.fixture
def outcomes(monkeypatch):
    """For each block, whether the device finished it rather than hand it to the CPU."""
    seen, screen = [], gpu.DeviceScan._screen
    monkeypatch.setattr(
        gpu.DeviceScan, "_screen", lambda *args: seen.append(screen(*args)) or seen[-1]
    )
    return seen


KINDS = {
    "normal": lambda random, shape: random.normal(size=shape),
    "ties": lambda random, shape: random.integers(0, 2, shape) * 0.1,
    "offset": lambda random, shape: 1.7e9 + random.integers(0, 50, shape),
    "log-normal": lambda random, shape: random.lognormal(0, 3, shape),
    "huge": lambda random, shape: random.uniform(-1e150, 1e150, shape),
    "tiny": lambda random, shape: random.normal(size=shape) * 1e-140,
    "repeats": lambda random, shape: random.normal(size=(40, shape[1]))[
        random.integers(0, 40, shape[0])
    ],
}


def assert_agrees(device, X, y, Q, weights=None, **params):
    model = KNeighborsClassifier(device=device, **params).fit(X, y, weights)
    oracle = Oracle(**params).fit(X, y, weights)
    np.testing.assert_allclose(model.votes(Q), oracle.votes(Q), rtol=1e-9)
    np.testing.assert_array_equal(model.kneighbors(Q)[1], oracle.kneighbors(Q)[1])
    return model, oracle


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", KINDS)
def test_device_equals_oracle(device, outcomes, kind, metric):
    random = np.random.default_rng(0)
    for rows, columns, k in [(7, 3, 7), (511, 17, 1), (513, 64, 5), (1500, 100, 40)]:
        X = KINDS[kind](random, (rows + 33, columns))
        y = random.integers(0, 3, rows)
        assert_agrees(device, X[:rows], y, X[rows:], n_neighbors=k, metric=metric)
    assert outcomes
    assert all(outcomes)


def test_tiles_that_do_not_fit_stream_from_the_host(device, outcomes, monkeypatch):
    monkeypatch.setattr(gpu, "_free_bytes", lambda device: 200_000)
    random = np.random.default_rng(1)
    X, y = random.normal(size=(1700, 30)), random.integers(0, 4, 1700)
    assert_agrees(device, X, y, X[:40] + 0.1, random.integers(0, 3, 1700))
    assert all(outcomes)


def test_leave_one_out_and_margins(device):
    random = np.random.default_rng(2)
    y = random.integers(0, 3, 300)
    model, oracle = assert_agrees(device, random.normal(size=(300, 20)) + y[:, None], y, None)
    np.testing.assert_allclose(model.decide(None).margin, oracle.margin(None))


def test_rows_that_defeat_the_screen_go_to_the_cpu(device, outcomes):
    random = np.random.default_rng(3)
    X = random.normal(size=(15_100, 30)) + 1e6 * random.integers(0, 3, (15_100, 1))
    assert_agrees(device, X[100:], random.integers(0, 3, 15_000), X[:100])
    assert not any(outcomes)


def test_reduced_precision_settings_change_nothing(device):
    random = np.random.default_rng(4)
    X, y = 1 + 1e-3 * random.normal(size=(900, 96)), random.integers(0, 3, 900)
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast(device, dtype=torch.bfloat16):
            assert_agrees(device, X[:800], y[:800], X[800:])
    finally:
        torch.set_float32_matmul_precision(before)


def test_tensors_are_accepted(device):
    X = torch.tensor([[0.0, 0.0], [4.0, 4.0]], device=device, requires_grad=True)
    model = KNeighborsClassifier(1, device=device).fit(X, torch.tensor([3, 8], device=device))
    assert model.predict(X.bfloat16() + 1).tolist() == [3, 8]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"device": "cuda:99"}, "CUDA GPUs here"),
        ({"device": "graphics"}, "must be None, 'cuda'"),
        ({"device": "cpu", "metric": "manhattan"}, "Euclidean and cosine"),
    ],
)
def test_unusable_devices_are_refused_at_fit(params, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(**params).fit([[0], [1]], [0, 1])
