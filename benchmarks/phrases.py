"""Recall and precision of words with composition, and of `different_subject`.  python -m benchmarks.phrases DATA HOME

DATA holds subjects/photos/, crops/photos/, gallery/ and places/. The library is made in HOME, and is used again.
`phrase_labels.csv` numbers the photos as `photos` lists them. It says which show each phrase, and which are unclear
and count neither way. A MiniPlaces photo shows its class; all else is model-labelled. The thresholds of doubt were set
on these photos, and the others elsewhere, with the broad phrases that are marked `tuned`.
"""

import collections
import csv
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.measure import report
from sceneseek import Library

CLASSES = """airport_terminal amusement_park aqueduct art_gallery assembly_line auditorium bar beauty_salon bridge
bus_interior church_outdoor clothing_store conference_room construction_site dam dining_room driveway fire_station
hospital_room hot_spring ice_skating_rink_outdoor living_room locker_room market_outdoor martial_arts_gym mountain
office palace parking_lot racecourse rainforest river rock_arch runway shed shower stadium_football
subway_station_platform supermarket temple_east_asia""".split()  # noqa: SIM905
SPACE_ON_THE_LEFT = "ee...." * 6


@dataclass(frozen=True)
class Phrase:
    text: str
    kind: str
    shows: set[int]  # the photos' numbers
    unclear: set[int]


def photos(data):
    def listed(folder):
        return sorted((data / folder).glob("*.jpg"))

    places = [path for name in CLASSES for path in listed(f"places/{name}")[:10]]
    return [*listed("subjects/photos")[::3], *listed("crops/photos")[::3], *listed("gallery")[1::2], *places]


def phrases():
    def numbers(ranges):
        ends = [[int(end) for end in each.split("-")] for each in ranges.split()]
        return {number for each in ends for number in range(each[0], each[-1] + 1)}

    with Path(__file__).with_name("phrase_labels.csv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file)
        return [Phrase(row["phrase"], row["kind"], numbers(row["shows"]), numbers(row["unclear"])) for row in rows]


def subsets(phrase, size):
    """Photos to leave out or to keep, so that the library has no match, two matches, or hardly anything else."""
    chance, related = np.random.default_rng(0), phrase.shows | phrase.unclear
    two = set(chance.choice(sorted(phrase.shows), 2, replace=False).tolist())
    others = sorted(set(range(size)) - related)
    strays = set(chance.choice(others, max(1, len(phrase.shows) // 10), replace=False).tolist())
    return {"related": related, "all but two": related - two, "nearly all": phrase.shows | strays}


def tag_subsets(library):
    """A filtered search equals a search of just those photos, so tags stand in for smaller libraries."""
    tags = collections.defaultdict(list)
    for phrase in phrases():
        for name, numbers in subsets(phrase, len(library)).items():
            for number in numbers:
                tags[number].append(f"{phrase.text} {name}")
    lines = ["name,tags", *(f"{number},{'; '.join(own)}" for number, own in tags.items())]
    library.import_csv("\n".join(lines).encode())


def found(library, phrase, **query):
    """The numbers of all the results but the unclear ones, in order."""
    results = library.search(text=phrase.text, k=1000, **query)
    return [int(match.name) for match in results if int(match.name) not in phrase.unclear]


def right_of_first(results, wanted):
    """The share of the first n results that are right, where n photos are. A result that is missing is wrong."""
    return len(wanted.intersection(results[: len(wanted)])) / len(wanted)


def figures(library, phrase):
    shows, paint = phrase.shows, {"paint": SPACE_ON_THE_LEFT}
    chosen = found(library, phrase, **paint)
    sets = subsets(phrase, len(library))
    two, strays = shows - sets["all but two"], sets["nearly all"] - shows
    among_none = found(library, phrase, not_tags=[f"{phrase.text} related"], **paint)
    among_few = found(library, phrase, not_tags=[f"{phrase.text} all but two"], **paint)
    among_many = found(library, phrase, tags=[f"{phrase.text} nearly all"], **paint)
    return {
        "right of the first n, text alone": right_of_first(found(library, phrase), shows),
        "right of the first n, with paint": right_of_first(chosen, shows),
        "precision": len(shows.intersection(chosen)) / max(len(chosen), 1),
        "recall": len(shows.intersection(chosen)) / len(shows),
        "no match: photos offered": len(among_none),
        "two matches: recall": len(two.intersection(among_few)) / 2,
        "two matches: other photos offered": len(set(among_few) - two),
        "nearly all match: recall": len(shows.intersection(among_many)) / len(shows),
        "nearly all match: share of the others offered": len(strays.intersection(among_many)) / len(strays),
    }


def words_with_composition(library):
    tag_subsets(library)
    measured = [(phrase, figures(library, phrase)) for phrase in phrases()]
    for phrase, own in measured:
        report(f"{phrase.text}: precision", own["precision"], f"and recall {own['recall']:.2f}")
    for kind in sorted({phrase.kind for phrase, _ in measured}):
        rows = [own for phrase, own in measured if phrase.kind == kind]
        for name in rows[0]:
            report(f"{len(rows)} {kind}, {name}", np.mean([row[name] for row in rows]))


def buildings_with_space(library):
    """From a closeness of 0.25, a photo is a good answer to what was painted."""
    [phrase] = [phrase for phrase in phrases() if phrase.text == "a building"]
    for aspect in (None, "16:9"):
        results = library.search(text=phrase.text, paint=SPACE_ON_THE_LEFT, aspect=aspect, k=1000)
        good = [match for match in results if match.closeness >= 0.25 and int(match.name) in phrase.shows]
        report(f"Buildings with space on the left, at an aspect of {aspect}", len(good), f"of {len(results)} results")


def different_subjects(library):
    """Three photos of each specific phrase are the examples. The others that show it have the same subject."""
    ids = {int(image.name): image.id for image in library.images()}
    leading, same, other = [], [], []
    for phrase in phrases():
        if phrase.kind != "specific":
            continue
        rest = ids.keys() - phrase.shows - phrase.unclear
        for example in sorted(phrase.shows)[-3:]:
            results = [int(match.name) for match in library.search(ids[example], different_subject=True, k=1000)]
            leading.append(len(phrase.shows.intersection(results[:10])))
            same.append(len(phrase.shows.intersection(results)) / (len(phrase.shows) - 1))
            other.append(len(rest.intersection(results)) / len(rest))
    report("different_subject: the same subject, of the first ten", np.mean(leading))
    report("different_subject: share of the same subject that passes", np.mean(same))
    report("different_subject: share of other subjects that passes", np.mean(other))


if __name__ == "__main__":
    data, home = map(Path, sys.argv[1:])
    with Library(home) as library:
        if not len(library):
            library.index(files={str(number): path.read_bytes() for number, path in enumerate(photos(data))})
        library.enable_words()
        for study in (words_with_composition, buildings_with_space, different_subjects):
            study(library)
