"""Two small networks that read the subject, and the sky and the ground, from the teacher's tokens."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sceneseek.research.training import masks, teacher
from sceneseek.research.training.optimisers import Optimisers, mixed_precision
from sceneseek.research.training.run import Run
from sceneseek.signals.dcm.network import WIDTH, Attention

SUBJECT_STEPS, SUBJECT_BATCH = 1500, 40
SCENERY_STEPS, SCENERY_BATCH = 600, 12
SCENERY_RATE, SCENERY_DECAY = 6e-3, 1.0
# The weight of the batches drawn for their sky masks, which may come without a ground mask, as they do for rooms.
SKY_ONLY = 0.2
DECISIVENESS = 2.0  # the factor on the logit of there being a subject, so that few pictures get half of one
BENEFIT_OF_DOUBT = 1.5  # added to that logit first, since some scenes with empty masks do have people in them
CELLS = masks.SIDE // teacher.GRID  # the number of a mask's cells along one side of a token

# Takes a mask's name and a count. Gives the tokens and masks of that many random canvases that have such a mask.
Draw = Callable[[str, int], tuple[Tensor, Tensor]]


class SubjectProbe(nn.Module):
    """Says whether a picture has a subject, and separately where it would be. A single output gives faint maps."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(teacher.CHANNELS, WIDTH)
        self.places = nn.Parameter(0.02 * torch.randn(teacher.GRID**2, WIDTH))
        self.blocks = nn.Sequential(Attention(), Attention())
        self.whether = nn.Linear(WIDTH, 1)
        self.where = nn.Linear(WIDTH, CELLS**2)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """(N, 12, 12, 256) -> the logits of both answers, (N,) and (N, 48, 48)."""
        with mixed_precision(tokens.device):
            normalised = F.layer_norm(tokens.flatten(1, 2), [teacher.CHANNELS])
            context = F.layer_norm(self.blocks(self.embed(normalised) + self.places), [WIDTH])
            whether = self.whether(context.mean(1))
            where = self.where(context)
        cells = F.pixel_shuffle(where.mT.unflatten(2, (teacher.GRID, teacher.GRID)), CELLS)
        return whether[:, 0].float(), cells[:, 0].float()

    def label(self, tokens: Tensor) -> Tensor:
        """Predict the chance that each cell is subject: (N, 48, 48, 1)."""
        whether, where = self.forward(tokens)
        return (torch.sigmoid(DECISIVENESS * (whether + BENEFIT_OF_DOUBT))[:, None, None] * where.sigmoid())[..., None]


class SceneryProbe(nn.Module):
    """Finds sky and ground from each token and its height alone, since there are too few masks to learn more from."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(teacher.CHANNELS, 64), nn.ReLU(), nn.Linear(64, 3))
        self.rows = nn.Parameter(torch.zeros(teacher.GRID, 1, 3))

    def forward(self, tokens: Tensor) -> Tensor:
        """(N, 12, 12, 256) -> the chance that each cell is sky and that it is ground, (N, 48, 48, 2)."""
        logits = self.layers(tokens) + 10 * self.rows  # the factor makes these few parameters learn as fast as the rest
        enlarged: Tensor = F.interpolate(logits.permute(0, 3, 1, 2), masks.SIDE, mode="bilinear")
        return enlarged.softmax(1)[:, :2].permute(0, 2, 3, 1)


def fit_subject_probe(draw: Draw, device: torch.device, run: Run) -> SubjectProbe:
    run.seed("Subject probe start")
    probe = SubjectProbe().to(device)
    optimisers = Optimisers(probe, SUBJECT_STEPS)
    for step in run.steps("Subject probe", SUBJECT_STEPS, optimisers.state):
        tokens, given = draw("subject", SUBJECT_BATCH)
        whether, where = probe(tokens)
        mask, chances = given[..., 0], where.sigmoid()
        present = (mask.amax((1, 2)) > 0.5).float()
        overlap = (chances * mask).sum((1, 2)) / (chances + mask - chances * mask).sum((1, 2))
        misplaced = F.binary_cross_entropy_with_logits(where, mask, reduction="none").mean((1, 2)) + (1 - overlap) / 2
        loss = (present * misplaced).mean() + F.binary_cross_entropy_with_logits(whether, present) / 4
        optimisers.descend(loss, step)
    return probe


def fit_scenery_probe(draw: Draw, device: torch.device, run: Run) -> SceneryProbe:
    run.seed("Scenery probe start")
    probe = SceneryProbe().to(device)
    adam = torch.optim.AdamW(probe.parameters(), weight_decay=SCENERY_DECAY)
    for step in run.steps("Scenery probe", SCENERY_STEPS, {"probe": probe, "adam": adam}):
        for name, weight in (("ground", 1), ("sky", SKY_ONLY)):
            tokens, given = draw(name, SCENERY_BATCH)
            scenery = given[..., 1:]
            has_mask = scenery.isfinite().float()
            loss = weight * F.binary_cross_entropy(probe(tokens), scenery.nan_to_num(), weight=has_mask)
            loss.backward()
        adam.param_groups[0]["lr"] = SCENERY_RATE * (1 - step / SCENERY_STEPS)
        adam.step()
        adam.zero_grad()
    return probe
