"""The second look's head, which reads kinds from DINOv2's tokens, and so teaches the sweep too."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from dossel.arrays import Floats
from dossel.files import digest
from dossel.imagery.image import Image
from dossel.networks.sweep import FEATURES, OUTPUTS, THIN
from dossel.networks.weights import second_look
from training.pictures import Picture
from training.views import View, Views, plain

TOKEN = 16
_PRESENT = 0.08
"""A token holds a thin thing in full once that covers this share of it."""
_EPOCHS, _BATCH = 10, 8


class Head(nn.Module):
    def __init__(self, components: nn.Linear) -> None:
        super().__init__()
        self.components, width = components, components.in_features
        self.near = nn.Sequential(nn.Linear(width, 128), nn.ReLU(), nn.Dropout(0.15))
        self.around = nn.Sequential(
            nn.Conv2d(128, 64, 3, padding=1, padding_mode="replicate"),
            nn.ReLU(),
            nn.Conv2d(64, len(OUTPUTS), 1),
        )
        nn.init.constant_(self.around[-1].bias, -3)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """For (n, rows, columns, features) tokens: the logits of OUTPUTS, and main components."""
        logits = self.around(self.near(tokens).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return logits, self.components(tokens)


def tokens_of(pixels: np.ndarray, cache: Path) -> Tensor:
    path = cache / f"{digest(pixels.tobytes())[:24]}.npy"
    if not path.exists():
        np.save(path, second_look(Image(pixels)).tokens.astype(np.float16))
    return torch.from_numpy(np.load(path)).bfloat16()


def fit_head(pictures: Sequence[Picture], varied: int, cache: Path) -> Head:
    """From the outlines and the frames' tags, on the pictures and on `varied` views of them."""
    views = Views(pictures, 18 * TOKEN, seed=1)
    lessons = [_lesson(plain(each), cache) for each in pictures]
    lessons += [_lesson(views.draw(), cache, tagged=False) for _ in range(varied)]
    head = Head(main_components(pictures, cache))
    steps = _EPOCHS * len(lessons) // _BATCH
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, steps, pct_start=0.1)
    for batch in np.random.default_rng(0).integers(len(lessons), size=(steps, _BATCH)):
        for tokens, target, known, tags in (lessons[at] for at in batch):
            with torch.autocast("cpu", torch.bfloat16):
                logits = head(tokens[None])[0][0].float()
            each = (cross_entropy(logits, target, reduction="none") * known).flatten(0, 1)
            loss = each.mean(0).sum() + 0.03 * each.topk(3, 0).values.mean(0).sum()
            best = logits.flatten(0, 1).topk(4, 0).values.mean(0)
            (loss + 0.03 * (nn.functional.softplus(-best) * tags).sum()).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return head.eval()


def _lesson(view: View, cache: Path, tagged: bool = True) -> tuple[Tensor, ...]:
    tokens = tokens_of(view.pixels, cache)
    shares, known = (
        nn.functional.adaptive_avg_pool2d(torch.from_numpy(a).permute(2, 0, 1), tokens.shape[:2])
        .permute(1, 2, 0)
        for a in view.targets(1)
    )  # fmt: skip
    shares[..., :THIN] = (shares[..., :THIN] / _PRESENT).clamp(max=1)
    tags = torch.tensor([tagged and output in view.picture.tags for output in OUTPUTS])
    return tokens, shares, known, tags


def main_components(pictures: Sequence[Picture], cache: Path) -> nn.Linear:
    """The projection of tokens that the student's features are to imitate."""
    sample = torch.cat([tokens_of(p.pixels, cache).flatten(0, 1)[::17] for p in pictures]).float()
    powers, axes = torch.linalg.eigh(torch.cov(sample.T))
    # Half-whitened: the lesser components count, but not as much as the first.
    scales = powers[-FEATURES:] ** 0.25
    axes = (axes[:, -FEATURES:] / scales / scales.square().mean().sqrt()).flip(1)
    projection = nn.Linear(*axes.shape)
    projection.load_state_dict({"weight": axes.T, "bias": -sample.mean(0) @ axes})
    return projection.requires_grad_(False)


@torch.no_grad()
def guidance(head: Head, pictures: Sequence[Picture], cache: Path) -> dict[str, Floats]:
    """For each token of each picture: its main components, then the head's probabilities."""
    guides = {}
    for picture in pictures:
        logits, components = head(tokens_of(picture.pixels, cache)[None].float())
        guides[picture.name] = torch.cat([components, logits.sigmoid()], 3)[0].numpy()
    return guides
