"""Converted layers against PyTorch's own."""

import copy
import pickle

import pytest

import gpunn

torch = pytest.importorskip("torch")
nn = torch.nn

LAYERS = {
    "conv1d": (lambda: nn.Conv1d(4, 6, 3, 2, 1, groups=2), (2, 4, 9)),
    "conv2d": (lambda: nn.Conv2d(3, 4, (3, 2), (2, 1), (1, 0), 2, bias=False), (2, 3, 7, 6)),
    "conv3d": (lambda: nn.Conv3d(2, 3, 2), (1, 2, 3, 4, 3)),
    "same": (lambda: nn.Conv2d(2, 2, (2, 5), padding="same"), (1, 2, 4, 5)),
    "reflect": (lambda: nn.Conv2d(2, 2, 3, padding=1, padding_mode="reflect"), (1, 2, 4, 5)),
    "unbatched": (lambda: nn.Conv2d(2, 3, 3), (2, 4, 5)),
    "transposed": (lambda: nn.ConvTranspose2d(4, 2, 3, 2, 1, (1, 0), 2), (2, 4, 3, 3)),
    "linear": (lambda: nn.Linear(5, 3), (2, 4, 5)),
    "vector": (lambda: nn.Linear(5, 3, bias=False), (5,)),
    "empty": (lambda: nn.Linear(5, 3), (0, 2, 5)),
}


def derivatives(model, x):
    """The output, its gradients, and those of a penalty on them."""
    inputs = [x.requires_grad_(), *model.parameters()]
    y = model(x).relu_()
    plain = torch.autograd.grad(y.sum(), inputs, retain_graph=True)
    first = torch.autograd.grad(y.square().sum(), inputs, create_graph=True)
    return y, plain, first, torch.autograd.grad(sum(g.square().sum() for g in first), inputs)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("name", LAYERS)
def test_layer_has_the_same_derivatives(device, name):
    make, shape = LAYERS[name]
    torch.manual_seed(1)
    theirs, x = make().double(), torch.randn(shape).double()
    ours = gpunn.torch.convert(copy.deepcopy(theirs).to(device))
    assert type(ours).__module__ == "gpunn.torch"
    got = derivatives(ours, x.to(device))
    torch.testing.assert_close(got, derivatives(theirs, x), check_device=False)


def network(device):
    torch.manual_seed(1)
    layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(True), nn.Flatten(), nn.Linear(32, 2)
    return nn.Sequential(*layers).to(device), torch.randn(4, 3, 4, 4, device=device)


def test_convert_keeps_parameters_and_pickles(device):
    model, x = network(device)
    wanted, parameters = copy.deepcopy(model).double()(x.double()), list(model.parameters())
    assert gpunn.torch.convert(model) is model
    assert all(a is b for a, b in zip(parameters, model.parameters(), strict=True))
    torch.testing.assert_close(pickle.loads(pickle.dumps(model))(x), wanted.float())
    with torch.inference_mode():
        torch.testing.assert_close(model(x), wanted.float())


def test_convert_leaves_subclasses():
    class Doubled(nn.Linear):
        def forward(self, x):
            return 2 * super().forward(x)

    assert type(gpunn.torch.convert(Doubled(2, 2))) is Doubled


def test_channels_last_and_autocast(device):
    model, x = network(device)
    wanted = model(x)
    model = gpunn.torch.convert(model.to(memory_format=torch.channels_last))
    y = model[0](x.requires_grad_())
    (x_grad,) = torch.autograd.grad(y, x, torch.ones(y.shape, device=device))
    assert all(t.is_contiguous(memory_format=torch.channels_last) for t in (y, x_grad))
    with torch.autocast(device, torch.bfloat16):
        got = model(x)
    got.sum().backward()
    assert got.dtype == torch.bfloat16 and model[0].weight.grad.dtype == torch.float32
    torch.testing.assert_close(got.float(), wanted, rtol=0.05, atol=0.05)
