import copy
import random

import pytest
from torch_states import assert_identical

import warppack

torch = pytest.importorskip("torch")
pytest.importorskip("warppack.torch")
nn = torch.nn


class Run:
    """Its batches come from Python's generator and the CPU's, and its dropout from the device's."""

    def __init__(self, model, loss_of, **options):
        self.model, self.loss_of = model.train(), loss_of
        trained = [own for own in model.parameters() if own.requires_grad]
        self.optimizer = torch.optim.AdamW(trained, **options)
        self.scheduler = torch.optim.lr_scheduler.MultiStepLR(self.optimizer, [1, 3])
        self.is_on_gpu = trained[0].is_cuda

    def train(self, steps):
        losses = []
        for _ in range(steps):
            self.optimizer.zero_grad()
            loss = self.loss_of(self.model, random.randint(4, 8))
            loss.backward()
            self.optimizer.step()
            self.scheduler.step()
            losses.append(loss.item())
        return losses

    def state(self):
        return {
            "model": self.model.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "scheduler": self.scheduler.state_dict(),
            "python": random.getstate(),
            "cpu": torch.get_rng_state(),
            "gpus": torch.cuda.get_rng_state_all() if self.is_on_gpu else [],
        }

    def resume(self, state):
        self.model.load_state_dict(state["model"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.scheduler.load_state_dict(state["scheduler"])
        random.setstate(state["python"])
        torch.set_rng_state(state["cpu"])
        torch.cuda.set_rng_state_all(state["gpus"])


def assert_resumes(make_run, path, device):
    first = make_run()
    first.train(2)
    warppack.torch.save(first.state(), path)
    losses, expected = first.train(2), first.state()
    second = make_run()
    second.resume(warppack.torch.load(path, device=device))
    assert second.train(2) == losses
    assert_identical(second.state(), expected)


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("is_device_given", [False, True])
def test_training_resumes_bit_for_bit(tmp_path, device, fused, is_device_given):
    def make_run():
        layers = nn.Linear(16, 64), nn.BatchNorm1d(64), nn.Dropout(), nn.Linear(64, 1)
        return Run(nn.Sequential(*layers).to(device), loss_of, fused=fused)

    def loss_of(model, size):
        return model(torch.randn(size, 16).to(device)).square().mean()

    assert_resumes(make_run, tmp_path / "last.wpk", device if is_device_given else None)


def test_fine_tuning_distilgpt2_resumes_bit_for_bit(tmp_path):
    transformers = pytest.importorskip("transformers")
    try:
        model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    except OSError as failure:
        pytest.skip(f"the model cannot be downloaded: {failure}")
    model.requires_grad_(False).transformer.h[-1].requires_grad_()

    def loss_of(model, size):
        tokens = torch.randint(model.config.vocab_size, (1, size))
        return model(tokens, labels=tokens).loss

    path = tmp_path / "last.wpk"
    assert_resumes(lambda: Run(copy.deepcopy(model), loss_of), path, None)
    trained = sum(own.nbytes for own in model.parameters() if own.requires_grad)
    assert path.stat().st_size < 0.9 * (sum(own.nbytes for own in model.parameters()) + 2 * trained)
