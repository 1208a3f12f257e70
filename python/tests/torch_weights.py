"""What the tests of compressed weights share."""

import copy

import pytest

torch = pytest.importorskip("torch")
nn = torch.nn

from warppack.torch import compress_weights  # noqa: E402
from warppack.torch._weights import CompressedTensor  # noqa: E402

both_ways = pytest.mark.parametrize("fused", [False, True], ids=["default", "fused"])


def is_compressed(tensor):
    return isinstance(tensor, CompressedTensor)


def is_packed(tensor):
    return is_compressed(tensor) and "float_pack" in tensor.coding


def layers(device="cpu", count=2, dtype=torch.bfloat16):
    torch.manual_seed(1)
    made = nn.Sequential(*(nn.Linear(512, 512) for _ in range(count)))
    for layer in made:
        nn.init.normal_(layer.weight, std=0.04)
    return made.to(device, dtype)


def with_plain_twin(model, **options):
    """A plain copy, after which the model has at least one compressed weight."""
    plain = copy.deepcopy(model)
    compress_weights(model, **options)
    assert any(map(is_compressed, model.parameters()))
    return plain


def assert_same_weights(model, plain):
    for ours, theirs in zip(model.parameters(), plain.parameters(), strict=True):
        assert (ours.dtype, ours.device) == (theirs.dtype, theirs.device)
        assert torch.equal(ours, theirs)


def assert_agree(ours, theirs, *, fused):
    """The same bits, or with `fused` the same but for rounding."""
    tolerance = 0.02 * float(theirs.detach().abs().max()) if fused else 0
    torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance)


class Positions(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Parameter(torch.randn(600, 64))

    def forward(self, length):
        return {"rows": self.table[3 : 3 + length]}


class Language(nn.Module):
    """It has tied weights, a layer that returns a view of one, and one read outside its layer."""

    def __init__(self):
        super().__init__()
        self.positions = Positions()
        self.words = nn.Embedding(700, 64)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(64, 4, 512, dropout=0, batch_first=True) for _ in range(2)
        )
        self.head = nn.Linear(64, 700)
        self.head.weight = self.words.weight

    def forward(self, tokens):
        x = self.positions(tokens.shape[1])["rows"] + self.words(tokens)
        for block in self.blocks:
            x = block(x)
        return self.head(x) + x @ self.words.weight.T


def language(device):
    torch.manual_seed(1)
    model = Language().to(device, torch.bfloat16).eval()
    return model, torch.randint(700, (2, 9), device=device)
