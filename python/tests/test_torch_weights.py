import copy
from concurrent.futures import ThreadPoolExecutor

import pytest

import warppack

torch = pytest.importorskip("torch")
pytest.importorskip("warppack.torch")
nn = torch.nn


class Positions(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Parameter(torch.randn(600, 64))

    def forward(self, length):
        return {"rows": self.table[:length]}


class Language(nn.Module):
    """It has tied weights, a layer that returns a view of one, and one read outside its layer."""

    def __init__(self):
        super().__init__()
        self.positions = Positions()
        self.words = nn.Embedding(700, 64)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(64, 4, 512, dropout=0, batch_first=True) for _ in range(6)
        )
        self.head = nn.Linear(64, 700)
        self.head.weight = self.words.weight

    def forward(self, tokens):
        x = self.positions(tokens.shape[1])["rows"] + self.words(tokens)
        for block in self.blocks:
            x = block(x)
        return self.head(x) + x @ self.words.weight.T


@pytest.fixture
def model(device):
    torch.manual_seed(1)
    return Language().to(device, torch.bfloat16).eval()


@pytest.fixture
def tokens(device):
    return torch.randint(700, (2, 9), device=device)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_outputs_are_identical_in_less_memory(model, tokens, mode):
    with mode():
        expected = model(tokens)
        held = warppack.torch.compress_weights(model, min_bytes=4096)
        assert torch.equal(model(tokens), expected)
        assert torch.equal(model(tokens), expected)
    assert all(parameter.nbytes < 4096 for parameter in model.parameters())
    assert held.nbytes < 0.85 * held.uncompressed_nbytes


def test_layers_share_one_buffer(model, tokens):
    addresses = []
    for block in model.blocks:
        block.linear1.register_forward_hook(lambda own, *_: addresses.append(own.weight))
    warppack.torch.compress_weights(model, min_bytes=4096)
    with torch.no_grad():
        model(tokens)
    assert (len(addresses), len({weight.data_ptr() for weight in addresses})) == (6, 1)


def test_threads_share_a_model(model, tokens):
    def run(_):
        with torch.no_grad():
            return model(tokens)

    expected = run(0)
    warppack.torch.compress_weights(model, min_bytes=4096)
    with ThreadPoolExecutor(3) as pool:
        assert all(torch.equal(own, expected) for own in pool.map(run, range(9)))


def test_gradients_pass_through_frozen_weights(device):
    model = nn.Sequential(*(nn.Linear(200, 200, device=device) for _ in range(3)))
    x = torch.randn(4, 200, device=device, requires_grad=True)
    (expected,) = torch.autograd.grad(model(x).sum(), x)
    warppack.torch.compress_weights(model)
    assert torch.equal(torch.autograd.grad(model(x).sum(), x)[0], expected)


def test_nothing_passes_over_the_weights_until_they_are_restored(model):
    state = copy.deepcopy(model.state_dict())
    held = warppack.torch.compress_weights(model, min_bytes=4096)
    torch.testing.assert_close(model.state_dict(), state, rtol=0, atol=0)
    for misuse in (
        model.head.float,
        lambda: copy.deepcopy(model),
        lambda: model.load_state_dict(state),
        lambda: setattr(model.head, "weight", nn.Parameter(torch.ones(1))),
    ):
        with pytest.raises(warppack.UsageError, match="restore"):
            misuse()
    held.restore()
    assert (type(model.head), list(model.state_dict())) == (nn.Linear, list(state))
    assert model.head.weight is model.words.weight
    torch.testing.assert_close(copy.deepcopy(model).state_dict(), state, rtol=0, atol=0)


def test_a_model_moves_to_a_gpu_and_runs_on_any_stream(gpu):
    model, tokens = Language().eval(), torch.randint(700, (2, 9), device=gpu)
    with torch.no_grad():
        expected = copy.deepcopy(model).to(gpu)(tokens)
        held = warppack.torch.compress_weights(model, device=gpu, min_bytes=4096)
        outputs = []
        for _ in range(4):
            with torch.cuda.stream(torch.cuda.Stream()):
                outputs.append(model(tokens))
    torch.cuda.synchronize()
    held.verify()
    assert all(torch.equal(own, expected) for own in outputs)
