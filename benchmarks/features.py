"""Every feature through every interface, on a small and a large library, with a small and a large photo."""

import contextlib
import tempfile
from pathlib import Path

from benchmarks.measure import median_ms, report, seconds
from benchmarks.searching import IDS
from sceneseek import Library
from sceneseek.imaging.folders import image_files
from tests.running import command, server_process

SEARCHES = {
    "blend": {}, "layout": {"mode": "layout"}, "structure": {"mode": "structure"}, "crop": {"crop": "0.1,0.1,0.7,0.7"},
    "mirror": {"mirror": True}, "mask": {"mask": "0,1,2,3,4,5,6,7,8,9,10,11"}, "collapse": {"collapse": True, "k": 40},
    "filter": {"min_width": 100}, "page 5 of 40": {"k": 40, "offset": 160},
    "paint": {"paint": "....ss" * 6}, "keyword": {"keyword": "1"}, "colour": {"colour": "#3a6fb0"},
}  # fmt: skip


def _features(library, client, small, large):
    """A name, the inputs, and the call in Python and over HTTP."""
    ids = IDS[:21]
    for name, options in SEARCHES.items():
        yield (
            f"search by id, {name}",
            ids,
            lambda id, o=options: library.search(id, **o),
            lambda id, o=options: client.search(image_id=id, **o),
        )
    yield (
        "search, 3 examples",
        ids,
        lambda id: library.search([id, id + 1], id + 2),
        lambda id: client.search(like_ids=[id, id + 1], unlike_ids=id + 2),
    )
    yield (
        "search, exact",
        ids[:2],
        lambda id: library.search(id, exact=True),
        lambda id: client.search(image_id=id, exact=True),
    )
    for size, photos in (("small", small), ("12 MP", large)):
        yield f"search by {size} photo", photos, library.search, client.search
        yield (
            f"encode {size} photo",
            photos,
            library.encode,
            lambda photo: client.post("/encode", files={"file": photo}),
        )
    for route, each in (("search", library.search_each), ("encode", library.encode_each)):
        yield (
            f"{route}, batch of 20",
            [small[1:]] * 4,
            each,
            lambda photos, r=route: client.post(f"/{r}/batch", files=[("files", photo) for photo in photos]),
        )
    yield (
        "explain",
        ids,
        lambda id: library.explain(id, 2),
        lambda id: client.post("/explain", data={"image_id": id, "match_id": 2}),
    )
    yield "list 100", ids, lambda id: library.page(cursor=id), lambda id: client.get("/images", params={"cursor": id})
    for kind in ("csv", "zip", "xmp"):
        yield (
            f"download 100 as {kind}",
            [list(range(start, start + 100)) for start in range(1, 500, 100)],
            lambda ids, k=kind: list(getattr(library, f"export_{k}")(map(library.image, ids))),
            lambda ids, k=kind: client.post(f"/export/{k}", data={"ids": ids}).raise_for_status(),
        )
    yield "purge, with nothing deleted", ids[:2], lambda _: library.purge(), lambda _: client.ok("POST", "/purge")
    yield "thumbnail", ids, library.thumbnail, lambda id: client.get(f"/images/{id}/thumbnail")
    yield (
        "tag",
        ids,
        lambda id: library.update(id, tags=["a"]),
        lambda id: client.patch(f"/images/{id}", json={"tags": []}),
    )


def features(data):
    small, large = (
        [path.read_bytes() for path in paths[:21]] for paths in (data.paths, image_files(data.large_photos()))
    )
    with Library(little := data.fresh_home()) as library:
        library.index(data.subset(1000))
    for home in (little, data.real_home()):
        settings = {"home": home, "watch_seconds": 0}
        with Library(home) as library, server_process(settings) as (_, client):
            size = f"{len(library):,} images"
            for name, inputs, in_python, over_http in _features(library, client, small, large):
                report(
                    f"{size}: {name}, HTTP", median_ms(over_http, inputs), "ms", median_ms(in_python, inputs), "Python"
                )
            report(f"{size}: embed 1,000 photos, Python", seconds(library.embed, data.paths[:1000]), "s")
        (data.work / "notes.csv").write_text("id,note\n" + "".join(f"{id},x\n" for id in range(1, 1001)))
        commands = [
            ["--help"],
            ["search", data.paths[0]],
            ["encode", data.paths[0]],
            ["annotate", data.work / "notes.csv"],
            ["duplicates"],
            ["doctor"],
            ["purge"],
        ]
        with _scratch(data) as scratch:
            commands += [["export", scratch / "export"], ["export-xmp", scratch / "picks.zip"]]
            for arguments in [*commands, ["backup", scratch / "backup.zip"]]:
                report(f"{size}: sceneseek {arguments[0]}", seconds(command, settings, *arguments), "s")
            report(
                f"{size}: sceneseek restore",
                seconds(command, {"home": scratch / "restored"}, "restore", scratch / "backup.zip"),
                "s",
            )
    for model in ("classic", "default"):
        taken = seconds(command, {"home": little}, "reindex", "--model", model)
        report(f"1,000 images: sceneseek reindex --model {model}", taken, "s")


@contextlib.contextmanager
def _scratch(data):
    with tempfile.TemporaryDirectory(dir=data.work) as folder:
        yield Path(folder)
