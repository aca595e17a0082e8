"""Optimises a network, with Muon for its hidden matrices and Adam for the rest."""

import torch
from torch import Tensor, nn

from sceneseek.runtime.devices import fastest_precision

MUON_RATE, ADAM_RATE = 3e-3, 2e-3
WARM_UP = 100  # steps
DECAY = 0.6  # the rates fall to 0 over this last share of the steps


class Optimisers:
    def __init__(self, network: nn.Module, total_steps: int) -> None:
        parameters = dict(network.named_parameters())
        hidden = [
            name for name, value in parameters.items() if value.ndim == 2 and name.startswith(("stages", "blocks"))
        ]
        matrices = [parameters.pop(name) for name in hidden]
        self._muon: torch.optim.Optimizer = torch.optim.Muon(
            matrices, MUON_RATE, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"
        )
        self._adam = torch.optim.AdamW(parameters.values(), ADAM_RATE, betas=(0.9, 0.98), weight_decay=0)
        self._total = total_steps
        self.state = {"network": network, "muon": self._muon, "adam": self._adam}  # what a checkpoint holds

    def descend(self, loss: Tensor, step: int) -> None:
        """Take one step down the gradient of `loss`, at the rates that the schedule has for that step."""
        loss.backward()
        schedule = min((step + 1) / WARM_UP, 1, (self._total - step) / (DECAY * self._total))
        for optimiser, rate in ((self._muon, MUON_RATE), (self._adam, ADAM_RATE)):
            optimiser.param_groups[0]["lr"] = rate * schedule
            optimiser.step()
            optimiser.zero_grad()


def mixed_precision(device: torch.device) -> torch.autocast:
    """Make a context in which a network runs in bfloat16, if the device is faster that way."""
    precision = fastest_precision(device)
    return torch.autocast(device.type, precision, enabled=precision != torch.float32)
