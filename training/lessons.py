"""Train the student: on the outlines where there are any, and on the teacher's word elsewhere."""

import time
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from timm.optim import Muon
from torch import Tensor
from torch.nn.functional import (
    avg_pool2d,
    grid_sample,
    max_pool2d,
    mse_loss,
    pixel_shuffle,
    softplus,
)
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from dossel.arrays import Floats
from dossel.networks.sweep import FEATURES, OUTPUTS, THIN
from training.pictures import MADE, Picture
from training.student import Student
from training.views import View, Views

SIDE, BATCH = 192, 12
_RATE, _GUESS_WEIGHT = 2.5e-3, 0.3
_PRETRAINED_RATE = 6e-4
_KINDS = len(MADE)
_SMALL_WEIGHTS = torch.tensor([0.4, 1.0, 2.5])[:, None, None]
"""For roads, buildings and boats."""


def fit_student(
    student: Student, pictures: Sequence[Picture], guides: Mapping[str, Floats], steps: int
) -> Student:
    student, views = (
        student.train().to(memory_format=torch.channels_last),
        Views(pictures, SIDE, steps),
    )
    pretrained = [
        p for name, p in student.named_parameters() if name.startswith(("to4", "to8", "to16"))
    ]
    fresh = [p for p in student.parameters() if not any(p is each for each in pretrained)]
    groups = [{"params": pretrained, "lr": _PRETRAINED_RATE}, {"params": fresh}]
    optimiser = Muon(groups, lr=_RATE, weight_decay=0.03, nesterov=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 50, 1, (1 - step / steps) / 0.9)
    )
    recent = []
    for step in range(1, steps + 1):
        batch = [views.draw() for _ in range(BATCH)]
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            logits, _, features = student(torch.from_numpy(np.stack([v.pixels for v in batch])))
        losses = torch.stack(_losses(logits.float(), features.float(), batch, guides))
        optimiser.zero_grad()
        losses.sum().backward()
        torch.nn.utils.clip_grad_norm_(student.parameters(), 15)
        optimiser.step()
        schedule.step()
        for view, made in zip(batch, logits[:, :_KINDS].amax(1), strict=True):
            y, x = divmod(int(made.argmax()), SIDE // 4)
            if view.picture.made is False and view.intact.all() and made[y, x] > -0.5:
                views.revisit(view, 4 * x + 2, 4 * y + 2)
        recent.append(losses.detach())
        if step % 100 == 0:
            means = torch.stack(recent[-100:]).mean(0).numpy().round(3)
            print(
                f"Step {step} of {steps}, {time.process_time():.0f} s of CPU: {means}", flush=True
            )
    return student.eval()


def _losses(
    logits: Tensor, features: Tensor, batch: Sequence[View], guides: Mapping[str, Floats]
) -> list[Tensor]:
    coarse, thin = logits[:, : len(OUTPUTS)], pixel_shuffle(logits[:, len(OUTPUTS) :], 2)
    pairs = [(*view.targets(4), *view.thin_targets()) for view in batch]
    target, known, thin_target, thin_known = map(_stacked, zip(*pairs, strict=True))
    target[:, :THIN] = max_pool2d(thin_target, 2)
    closed = -max_pool2d(-max_pool2d(thin_target[:, 1:2], 3, 1, 1), 3, 1, 1)
    # A canoe has few cells, so each counts for more than one of a barn.
    around = avg_pool2d(avg_pool2d(thin_target, 2), 5, 1, 2).repeat_interleave(2, 2)
    smallness = 1 / (around.repeat_interleave(2, 3) + 0.04)
    emphasis = 1 + thin_target * (1.5 + smallness * _SMALL_WEIGHTS)
    emphasis[:, 1:2] += 6 * (closed - thin_target[:, 1:2])  # the gaps between roofs
    fine = cross_entropy(thin, thin_target, thin_known * emphasis)
    overlap = _dice(thin, thin_target, thin_known) + _dice(
        *(a[:, 3:4] for a in (coarse, target, known))
    )

    # A frame is judged by its strongest answer, so the worst false one and the best true one count.
    made, truth, told = (each[:, :_KINDS] for each in (coarse, target, known))
    clear = (max_pool2d(truth + 1 - told, 5, 1, 2) < 0.01).flatten(2)
    false = made.flatten(2).masked_fill(~clear, -30).topk(6).values
    true = made.flatten(2).masked_fill(truth.flatten(2) < 0.5, -30).topk(3).values
    natural = torch.tensor([1.0 if view.picture.made is False else 0.35 for view in batch])
    alarms = (softplus(false).mean(2).sum(1) * natural).mean()
    misses = (softplus(-true) * (true > -30)).mean(2).sum(1).mean()

    guide, intact = _guides(batch, guides)
    guess = guide[:, FEATURES:]
    pooled = torch.cat([max_pool2d(coarse[:, :THIN], 4), avg_pool2d(coarse[:, THIN:], 4)], 1)
    unknown = avg_pool2d(1 - known, 4) * avg_pool2d(intact, 2)
    copying = mse_loss(features, guide[:, :FEATURES], reduction="none").mean(1, keepdim=True)
    return [
        6 * fine,
        5 * cross_entropy(coarse, target, known),
        0.15 * overlap,
        0.08 * alarms,
        0.03 * misses,
        8 * _GUESS_WEIGHT * cross_entropy(pooled, avg_pool2d(guess, 2).clamp(0, 1), unknown),
        6 * (copying * intact).mean(),
    ]


def _dice(logits: Tensor, target: Tensor, known: Tensor) -> Tensor:
    given, target = logits.sigmoid() * known, target * known
    both, either = (given * target).sum((0, 2, 3)), (given + target).sum((0, 2, 3))
    return (1 - (2 * both + 20) / (either + 20)).sum()


def _stacked(arrays: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(arrays)).permute(0, 3, 1, 2)


def _guides(batch: Sequence[View], guides: Mapping[str, Floats]) -> tuple[Tensor, Tensor]:
    """What the teacher saw of each view's ground, on cells of 8 pixels, and where that holds."""
    middles = np.dstack([*np.meshgrid(*[np.arange(3.5, SIDE, 8)] * 2), np.ones((SIDE // 8,) * 2)])
    seen = []
    for view in batch:
        at = (middles @ view.matrix.T + 0.5) / view.picture.labels.shape[::-1] * 2 - 1
        grid, guide = torch.from_numpy(at).float()[None], _stacked([guides[view.picture.name]])
        seen.append(grid_sample(guide, grid, padding_mode="reflection", align_corners=False))
    intact = _stacked([view.intact[4::8, 4::8, None] for view in batch])
    return torch.cat(seen), intact.float()
