import torch

from sceneseek.schemas.modes import DEFAULT_MODE
from sceneseek.signals.query import Query


def distance_table(model, examples, candidates, mode=DEFAULT_MODE):
    """The distances that a search by each example alone gives to the candidates: (examples, candidates)."""
    queries = (Query(model, examples[[n]], mode) for n in range(len(examples)))
    return torch.tensor([[score.distance for score in query.scores(candidates)] for query in queries])
