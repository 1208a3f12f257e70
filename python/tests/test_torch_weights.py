"""Running a model from compressed weights."""

import copy
from concurrent.futures import ThreadPoolExecutor

import pytest
from torch_weights import (
    assert_agree,
    assert_same_weights,
    both_ways,
    compress_weights,
    is_compressed,
    is_packed,
    language,
    layers,
    nn,
    torch,
    with_plain_twin,
)

import warppack

MODES = [torch.no_grad, torch.inference_mode, torch.enable_grad]


@pytest.mark.parametrize("mode", MODES)
def test_outputs_are_identical_in_less_memory(device, mode):
    model, tokens = language(device)
    with mode():
        expected = model(tokens)
        held = compress_weights(model, min_bytes=4096)
        assert torch.equal(model(tokens), expected)
    assert torch.equal(model.requires_grad_(False)(tokens), copy.deepcopy(model)(tokens))
    assert all(is_compressed(own) for own in model.parameters() if own.nbytes >= 4096)
    assert held.nbytes < 0.85 * held.uncompressed_nbytes


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("is_trained", [False, True])
def test_inputs_of_any_rank_and_layout_give_the_same_bits(device, mode, bias, is_trained):
    layer = nn.Linear(300, 200, bias, device).requires_grad_(is_trained)
    plain = with_plain_twin(layer)
    x = torch.randn(2, 3, 5, 300, device=device)
    with mode():
        for own in (x, x[0], x[0, 0], x[0, 0, 0], x[0].transpose(0, 1), x[:, 0, -1:], x[:0]):
            assert torch.equal(layer(own), plain(own))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float64, torch.float8_e4m3fn, torch.int8])
def test_other_dtypes_are_kept_exactly(device, dtype):
    model = nn.Module()
    values = (4 * torch.randn(300, 300)).to(device, dtype)
    model.weight = nn.Parameter(values.clone(), requires_grad=False)
    with_plain_twin(model)
    assert torch.equal(model.weight.double(), values.double())


def test_autocast_gives_the_same_bits(device):
    model, x = layers(device, dtype=torch.float32), torch.randn(4, 512, device=device)
    plain = with_plain_twin(model)
    with torch.autocast(device, torch.bfloat16):
        assert torch.equal(model(x), plain(x))


def test_threads_share_a_model(device):
    model, tokens = language(device)

    def run(_):
        with torch.no_grad():
            return model(tokens)

    expected = run(0)
    compress_weights(model, min_bytes=4096)
    with ThreadPoolExecutor(3) as pool:
        assert all(torch.equal(own, expected) for own in pool.map(run, range(9)))


def test_a_model_moves_to_a_gpu_and_runs_on_any_stream(gpu):
    model, tokens = language("cpu")
    tokens = tokens.to(gpu)
    with torch.no_grad():
        expected = copy.deepcopy(model).to(gpu)(tokens)
        held = compress_weights(model, device=gpu, min_bytes=4096)
        torch.cuda.synchronize()
        outputs = []
        for _ in range(4):
            with torch.cuda.stream(torch.cuda.Stream()):
                outputs.append(model(tokens))
    torch.cuda.synchronize()
    held.verify()
    assert model.head.weight.frame.is_cuda
    assert all(torch.equal(own, expected) for own in outputs)


@both_ways
def test_views_have_the_weights_values(device, fused):
    model = layers(device, 1)
    plain = with_plain_twin(model, fused=fused)
    for view in (
        lambda w: w[17:40, 3::5],
        lambda w: w.T[-1],
        lambda w: w[5, 6],
        lambda w: w[:0],
        lambda w: w.view(torch.int32)[3:],
        lambda w: w.chunk(3)[2].unsqueeze(0).expand(2, -1, -1),
        lambda w: w.diagonal(),
        lambda w: w[[4, 2]],
    ):
        ours, theirs = view(model[0].weight.detach()), view(plain[0].weight.detach())
        assert ours.stride() == theirs.stride()
        assert ours.tolist() == theirs.tolist()


class Convolutions(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Conv1d(128, 128, 3), nn.Flatten(), nn.Linear(128 * 6, 128))


@pytest.mark.parametrize("is_trained", [False, True])
def test_autograd_saves_the_compressed_weights_and_gives_the_same_gradients(device, is_trained):
    model = Convolutions().to(device).requires_grad_(is_trained)
    plain, saved = with_plain_twin(model), []
    x = torch.randn(2, 128, 8, device=device, requires_grad=True)
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
            loss = model(x).square().sum()
        gradients = [
            torch.autograd.grad(own, [x, *(p for p in net.parameters() if p.requires_grad)])
            for own, net in ((loss, model), (plain(x).square().sum(), plain))
        ]
    torch.testing.assert_close(*gradients, rtol=0, atol=0)
    assert [is_compressed(own) for own in saved if own.nbytes > 64 << 10] == [True, True]


@both_ways
def test_an_embedding_decodes_only_its_rows(device, fused):
    model = nn.Sequential(nn.Embedding(3000, 200, padding_idx=1, device=device))
    plain = with_plain_twin(model, fused=fused)
    for indices in ([[0, 1], [2999, 0]], 7, []):
        tokens = torch.tensor(indices, dtype=torch.int32, device=device)
        assert torch.equal(model(tokens), plain(tokens))
    tokens = torch.tensor([5, 1, 5], device=device)
    for own in (model, plain):
        own(tokens).square().sum().backward()
    assert torch.equal(model[0].weight.grad, plain[0].weight.grad)
    frame = model[0].weight.frame
    frame[len(frame) // 2] ^= 1
    assert torch.equal(model(tokens), plain(tokens))


@pytest.mark.parametrize("index", [-1, 3000])
def test_an_index_outside_an_embedding_is_an_error(index):
    table = nn.Embedding(3000, 200)
    with_plain_twin(table)
    with pytest.raises(IndexError):
        table(torch.tensor([index]))


def test_a_matrix_stays_plain_if_decoding_it_costs_more_than_it_saves():
    model = nn.Sequential(nn.Embedding(8000, 512), *layers(), nn.Linear(512, 8000)).bfloat16()
    held = compress_weights(model)
    assert [is_compressed(own.weight) for own in model] == [True, True, True, False]
    assert held.nbytes < 0.85 * held.uncompressed_nbytes


def test_a_matrix_that_would_stay_plain_is_never_coded_whole():
    model = nn.Sequential(*layers(count=2), nn.Linear(512, 8192, dtype=torch.bfloat16))
    with torch.profiler.profile(profile_memory=True) as run:
        compress_weights(model)
    assert max(event.self_cpu_memory_usage for event in run.events()) < 1 << 20
    assert [is_compressed(own.weight) for own in model] == [True, True, False]


def test_a_gpu_gives_the_same_bits_from_small_and_large_matrices(gpu):
    model = nn.Sequential(
        *(nn.Linear(2048, 2100) if i % 2 == 0 else nn.Linear(2100, 2048) for i in range(8)),
        nn.Linear(2048, 512),
    )
    plain = with_plain_twin(model.to(gpu, torch.bfloat16))
    assert all(is_compressed(own.weight) for own in model)
    assert [is_packed(own.weight) for own in model] == [False] * 8 + [True]
    for rows in (1, 9, 300):
        x = torch.randn(rows, 2048, device=gpu, dtype=torch.bfloat16, requires_grad=True)
        assert torch.equal(model(x), plain(x))
        assert torch.equal(*(torch.autograd.grad(own(x).sum(), x)[0] for own in (model, plain)))


def test_the_largest_temporary_is_counted():
    model = nn.Sequential(*(nn.Linear(1024, 1024) for _ in range(5))).bfloat16()
    held = compress_weights(model)
    assert held.nbytes == sum(own.weight.frame.nbytes for own in model) + model[0].weight.nbytes
    assert held.nbytes < held.uncompressed_nbytes


def test_what_cannot_gain_or_must_keep_its_memory_stays_plain(device):
    model = nn.ModuleList(
        [nn.LSTM(128, 128), nn.Embedding(300, 128, max_norm=1), nn.Conv2d(256, 256, 1)]
    )
    model[2].to(memory_format=torch.channels_last)
    model.to(device)
    noise = torch.randint(256, (1 << 17,), dtype=torch.uint8, device=device)
    model.noise = nn.Parameter(noise, requires_grad=False)
    model.matrix = nn.Parameter(torch.randn(256, 256, device=device))
    model.register_buffer("row", model.matrix.detach()[3])
    held = compress_weights(model)
    assert not any(map(is_compressed, model.parameters()))
    assert held.nbytes == held.uncompressed_nbytes


@both_ways
def test_a_parameter_stays_itself(device, fused):
    model, tokens = language(device)
    plain, before, calls = copy.deepcopy(model), list(model.parameters()), []
    optimizer = torch.optim.SGD(before, 0.1)
    model.head.weight.note = "kept"
    model.head.weight.register_hook(lambda _: calls.append("before"))
    model.head.weight.register_post_accumulate_grad_hook(lambda _: calls.append("after"))
    held = compress_weights(model, fused=fused, min_bytes=4096)
    assert all(isinstance(own, nn.Parameter) and own.requires_grad for own in model.parameters())
    model(tokens).sum().backward()
    model.positions.requires_grad_(False)
    held.restore()
    assert all(own is earlier for own, earlier in zip(model.parameters(), before, strict=True))
    assert {type(own) for own in before} == {nn.Parameter}
    assert (vars(model.words.weight), model.positions.table.requires_grad) == (
        {"note": "kept"},
        False,
    )
    assert model.head.weight.grad is not None
    assert not model.head._state_dict_hooks
    assert_same_weights(model, plain)
    model(tokens).sum().backward()
    optimizer.step()
    assert calls == ["before", "after"] * 2
    assert not torch.equal(model.head.weight, plain.head.weight)


def test_a_backward_pass_from_before_is_refused():
    model = layers()
    loss = model(torch.ones(512, dtype=torch.bfloat16)).sum()
    compress_weights(model)
    with pytest.raises(warppack.UsageError, match="run it again"):
        loss.backward()


def test_compressing_again_keeps_the_frames():
    model = layers()
    first, frame = compress_weights(model), model[0].weight.frame
    second = compress_weights(model)
    assert model[0].weight.frame is frame
    assert (second.nbytes, len(model[0]._state_dict_hooks)) == (first.nbytes, 1)


@both_ways
def test_damage_is_reported_and_restoring_changes_nothing(device, fused):
    model = layers(device)
    held = compress_weights(model, fused=fused)
    model[1].weight.frame[100_000] ^= 1
    for call in (held.verify, held.restore):
        with pytest.raises(warppack.DataError):
            call()
    assert is_compressed(model[0].weight)
    if device == "cpu":
        with pytest.raises(warppack.DataError):
            model(torch.ones(512, dtype=torch.bfloat16))


@both_ways
def test_a_prompt_trains_through_a_frozen_transformer(device, fused):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(1)
    config = transformers.GPT2Config(
        n_layer=1, n_embd=512, n_head=4, vocab_size=600, n_positions=99
    )
    model = transformers.GPT2LMHeadModel(config).to(device, torch.bfloat16).eval()
    plain = with_plain_twin(model.requires_grad_(False), fused=fused)
    tokens = torch.randint(600, (2, 5), device=device)
    with torch.no_grad():
        assert_agree(model(tokens).logits, plain(tokens).logits, fused=fused)
    prompt = torch.randn(2, 5, 512, device=device, dtype=torch.bfloat16, requires_grad=True)
    losses = (own(inputs_embeds=prompt, labels=tokens).loss for own in (model, plain))
    assert_agree(*(torch.autograd.grad(own, prompt)[0] for own in losses), fused=fused)


@pytest.mark.parametrize("shape", [(300_000, 1), (5000, 8), (40, 70_000)])
def test_an_embedding_of_any_shape_looks_many_rows_up(device, shape):
    table = nn.Embedding(*shape, device=device)
    plain = with_plain_twin(table)
    tokens = torch.randint(shape[0], (1 + 400_000 // shape[1],), device=device)
    assert torch.equal(table(tokens), plain(tokens))


@pytest.mark.parametrize(("count", "is_worth_it"), [(1, False), (5, True)])
def test_weights_that_are_decoded_together_count_together(count, is_worth_it):
    layer = nn.TransformerEncoderLayer(256, 4, 1024, dtype=torch.bfloat16)
    model = nn.ModuleList(copy.deepcopy(layer) for _ in range(count))
    compress_weights(model)
    assert is_compressed(model[0].linear1.weight) == is_worth_it


@both_ways
@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("layout", [torch.strided, torch.jagged])
def test_nested_inputs_work(device, fused, mode, layout):
    model = layers(device)
    plain = with_plain_twin(model, fused=fused)
    parts = [torch.randn(rows, 512, device=device, dtype=torch.bfloat16) for rows in (2, 3)]
    with mode():
        x = torch.nested.nested_tensor(parts, layout=layout)
        assert_agree(model(x).unbind()[1], plain(x).unbind()[1], fused=fused)
