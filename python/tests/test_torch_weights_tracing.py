"""Compressed weights under compilers, tracers and CUDA graphs."""

import io

import pytest
from torch_weights import (
    assert_agree,
    both_ways,
    compress_weights,
    layers,
    nn,
    torch,
    with_plain_twin,
)

import warppack


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.table = nn.Embedding(300, 512), nn.Parameter(torch.randn(99, 512))
        self.convolution, self.layers = nn.Conv1d(512, 512, 1), layers()

    def forward(self, tokens):
        x = self.words(tokens) + self.table[: tokens.shape[1]]
        return self.layers(self.convolution(x.mT).mT.contiguous())


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def mixed(device, fused):
    """The compressed model, an input, and its output."""
    model = Mixed().to(device, torch.bfloat16).requires_grad_(False)
    tokens = torch.randint(300, (2, 3), device=device)
    with_plain_twin(model, fused=fused)
    return model, tokens, model(tokens)


def make_fx(model, tokens):
    return torch.fx.experimental.proxy_tensor.make_fx(model)(tokens)


def export(model, tokens):
    return torch.export.export(model, (tokens,)).module()


def export_and_load(model, tokens):
    file = io.BytesIO()
    torch.export.save(torch.export.export(model, (tokens,)), file)
    return torch.export.load(file).module()


def export_and_decompose(model, tokens):
    return torch.export.export(model, (tokens,)).run_decompositions().module()


def export_strictly(model, tokens):
    return torch.export.export(model, (tokens,), strict=True).module()


def compile_whole(model, _tokens):
    return torch.compile(model, fullgraph=True, backend="aot_eager")


@both_ways
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("mode", [torch.no_grad, torch.enable_grad])
@pytest.mark.parametrize(
    "trace",
    [
        make_fx,
        export,
        export_and_load,
        export_and_decompose,
        export_strictly,
        compile_whole,
    ],
)
def test_a_traced_model_gives_the_same_outputs(device, fused, mode, trace):
    model, tokens, expected = mixed(device, fused)
    with mode():
        traced = trace(model, torch.zeros_like(tokens))
        assert_agree(traced(tokens), expected, fused=fused)


@both_ways
@pytest.mark.parametrize("dynamic", [False, True])
def test_inductor_runs_any_length_and_sees_writes(device, fused, dynamic):
    model, tokens, _ = mixed(device, fused)
    compiled = torch.compile(model, fullgraph=True, dynamic=dynamic)
    with torch.inference_mode():
        for own in (tokens.repeat(1, 3), tokens, tokens):
            assert_agree(compiled(own), model(own), fused=True)
        model.layers[1].weight.neg_()[::2, ::50] = 0  # Its frame changes size.
        assert_agree(compiled(tokens), model(tokens), fused=True)
    assert_agree(model.to(device).float()(tokens), compiled(tokens), fused=True)


@both_ways
def test_compiled_training_saves_no_decoded_weight(device, fused):
    model, tokens, _ = mixed(device, fused)
    model.words.requires_grad_(True)
    model.layers[0].requires_grad_(True)
    trained, saved = [model.words.weight, model.layers[0].weight], []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        loss = compile_whole(model, tokens)(tokens).square().sum()
    expected = torch.autograd.grad(model(tokens).square().sum(), trained)
    for ours, theirs in zip(torch.autograd.grad(loss, trained), expected, strict=True):
        assert_agree(ours, theirs, fused=True)
    assert {own.dtype for own in saved if own.nbytes > 64 << 10} == {torch.uint8}


def test_gradients_pass_through_a_traced_graph():
    model = layers().requires_grad_(False)
    plain = with_plain_twin(model)
    x = torch.randn(3, 512, dtype=torch.bfloat16, requires_grad=True)
    traced = make_fx(model, x)
    assert torch.equal(*(torch.autograd.grad(own(x).sum(), x)[0] for own in (traced, plain)))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@both_ways
def test_torchscript_is_refused_until_the_weights_are_restored(fused):
    model, x = layers().requires_grad_(False), torch.ones(1, 512, dtype=torch.bfloat16)
    held = compress_weights(model, fused=fused)
    for record in (
        lambda: torch.jit.trace(model, x),
        lambda: torch.jit.trace(lambda own: model(own) + 1, x),
        lambda: torch.jit.script(model),
    ):
        with pytest.raises(warppack.UsageError, match="TorchScript"):
            record()
    held.restore()
    assert torch.equal(torch.jit.trace(model, x)(x), torch.jit.script(model)(x))


def test_compiled_code_cannot_write():
    model = layers().requires_grad_(False)
    compress_weights(model)
    with pytest.raises((warppack.UsageError, RuntimeError), match="cannot write"):
        torch.compile(lambda: model[0].weight.zero_(), fullgraph=True, backend="aot_eager")()
    assert model[0].weight.any()


@both_ways
def test_a_cuda_graph_replays_and_refuses_writes(gpu, fused):
    model, tokens, _ = mixed(gpu, fused)
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad(), torch.cuda.graph(graph):
        outputs = model(tokens)
    tokens.random_(300)
    with pytest.raises(warppack.UsageError, match="CUDA graph"):
        model.layers[1].weight.zero_()
    graph.replay()
    assert torch.equal(outputs, model(tokens))


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_fused_layer_follows_its_weight_however_that_is_replaced(device, is_compiled):
    model, x = layers(device, 5), torch.randn(3, 512, device=device, dtype=torch.bfloat16)
    plain = with_plain_twin(model, fused=True)
    run = compile_whole(model, x) if is_compiled else model
    for change in (
        lambda own: None,
        lambda own: setattr(own[0], "weight", own[1].weight),
        lambda own: setattr(own[2].weight, "data", -own[2].weight.detach()),
        lambda own: own[3]._parameters.update(weight=nn.Parameter(-own[3].weight)),
        lambda own: setattr(own[4], "_parameters", dict(own[1]._parameters)),
    ):
        change(model)
        change(plain)
        with torch.no_grad():
            assert_agree(run(x), plain(x), fused=True)


def test_compiled_inference_of_a_fused_model_takes_only_plain_inputs(device):
    model = nn.Sequential(nn.Embedding(300, 512), *layers()).to(device, torch.bfloat16)
    held, kinds = compress_weights(model, fused=True), set()

    def backend(graph, inputs):
        kinds.update(map(type, inputs))
        return graph

    with torch.no_grad():
        torch.compile(model, fullgraph=True, backend=backend)(torch.tensor([1], device=device))
    assert kinds == {torch.Tensor, nn.Parameter}
    held.restore()
    assert [type(own) for own in model] == [nn.Embedding, nn.Linear, nn.Linear]
