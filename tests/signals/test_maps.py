import pytest
import torch

from sceneseek.signals.maps import MapDistance

DISTANCE = MapDistance(small_subject=0.2, sharpening=0.7, scenery=4.0, scenery_fade=0.08)
NOWHERE, TOP = (slice(0), slice(0)), (slice(8), slice(16))


def maps(subject=NOWHERE, sky=NOWHERE):
    drawn = torch.zeros(1, 3, 16, 16)
    drawn[0, 0][subject], drawn[0, 1][sky] = 1, 1
    return drawn.flatten(2)


def square(top, left, side):
    return slice(top, top + side), slice(left, left + side)


def test_the_features_of_the_shortlist_give_the_distance_less_a_constant():
    examples, candidates = torch.rand(9, 3, 256, generator=torch.Generator().manual_seed(0)).split([2, 7])
    products = DISTANCE.query_features(examples, None) @ DISTANCE.candidate_features(candidates).T
    gaps = DISTANCE.distances(examples, candidates, None) - products
    assert gaps.std(1).max() < 1e-5


def test_a_small_subject_is_nearer_a_larger_one_in_its_place_than_none():
    candidates = torch.cat([maps(square(10, 10, 5)), maps(), maps(square(1, 1, 4))])
    [[larger, none, elsewhere]] = DISTANCE.distances(maps(square(10, 10, 4)), candidates, None)
    assert larger < none < elsewhere


def test_the_sky_counts_less_behind_a_large_subject():
    large = square(8, 0, 8)
    behind_a_subject = DISTANCE.distances(maps(large), maps(large, TOP), None)
    assert 0 < behind_a_subject < DISTANCE.distances(maps(), maps(sky=TOP), None) / 4


def test_what_lies_outside_a_mask_does_not_count():
    lower_half = torch.tensor([0.0] * 18 + [2.0] * 18)
    query, other = maps(square(10, 2, 4)), maps(square(10, 2, 4), TOP) + maps(square(0, 8, 6))
    assert DISTANCE.distances(query, other, lower_half).item() == pytest.approx(0)
    assert DISTANCE.distances(query, other, None).item() > 0.1
