"""Where the time goes, on one core: the costs from which the ceilings in docs/performance.md are worked out."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch

from benchmarks.indexing import decoding_rate, reduced_decode
from benchmarks.measure import median_ms, report, seconds
from sceneseek.imaging import locations
from sceneseek.imaging.files import hash_file, read_file
from sceneseek.imaging.folders import image_files
from sceneseek.jobs.extraction import File, extract, tasks, threads
from sceneseek.runtime.decoders import Decoders
from sceneseek.signals.contrast import normalise_contrast
from sceneseek.signals.encoder import CPU_BATCH, Encoder, StoredCode
from sceneseek.signals.scp.maxdet import coordinates, maxdet, nearest
from sceneseek.signals.scp.regions import region_covariances
from sceneseek.signals.weights import Weights


def _files(paths):
    return [File(str(path), path.name, path.stat().st_size, locations.stamp(str(path))) for path in paths]


class InstantEncoder:
    """A GPU that takes no time, which leaves only what its host must do."""

    device = torch.device("cuda")

    def __init__(self, real):
        self.canvases = real.canvases
        self._row = {name: StoredCode(bytes(signal.code_bytes), b"", b"") for name, signal in real.signals.items()}

    def encode(self, pictures):
        return list(
            zip(*(np.stack([picture[canvas] for picture in pictures]) for canvas in self.canvases), strict=True)
        )

    def store(self, codes):
        return [self._row for _ in codes]


def extraction_rate(paths, encoder):
    """Files a second as a GPU's host runs them, and the milliseconds of each that its main process spends."""
    parts = list(tasks(_files(paths), lambda file: file, 128))
    with contextlib.closing(Decoders()) as decoders, ThreadPoolExecutor(threads(encoder.device)) as pool:

        def run(some):
            list(pool.map(lambda task: len(extract(task, encoder, decoders, lambda _: ())), some))

        run(parts[: threads(encoder.device)])
        before = time.process_time()
        return len(paths) / seconds(run, parts), 1000 * (time.process_time() - before) / len(paths)


def _kernels(scp, canvas):
    graded, descent = normalise_contrast(torch.tensor(canvas)[None]), scp.descent
    covariances = (scatter := partial(region_covariances, graded, scp.filters, descent.stride))().flatten(0, 2)
    chosen = (search := lambda: nearest(coordinates(covariances, scp.components), scp.centres))()
    solve = partial(maxdet, covariances, scp.patterns, chosen, descent.sparsity, descent.newton_steps)
    return {"covariances": scatter, "nearest patterns": search, "MAXDET": solve}


def costs(data):
    encoder, cores = Encoder(Weights.find("default"), "cpu"), torch.get_num_threads()
    layout, structure = encoder.model.layout, encoder.model.structure
    torch.set_num_threads(1)
    for name, paths in (("Small", data.paths[:16_000]), ("12-megapixel", image_files(data.large_photos()))):
        files = _files(paths[:200])
        canvases = {file: read_file(file.location, file.stamp, encoder.canvases).canvases for file in files}
        batches = [[canvases[file] for file in task] for task in tasks(files, lambda file: file, CPU_BATCH)]
        steps = {
            "the fastest decode": median_ms(reduced_decode, paths[:200]),
            "decode, canvas and thumbnail": median_ms(
                lambda file: read_file(file.location, file.stamp, encoder.canvases), files
            ),
            "hashing": median_ms(lambda file: hash_file(file.location, file.size, file.stamp), files),
            "encoding": median_ms(lambda batch: encoder.store(encoder.encode(batch)), batches) / len(batches[0]),
        }
        for kernel, call in _kernels(structure.scp, batches[0][0][structure.canvas]).items():
            steps[f"of encoding, {kernel}"] = median_ms(lambda each: each(), [call] * 50)
        pixels = [torch.tensor(np.stack([each[layout.canvas] for each in batch])) for batch in batches]
        steps["of encoding, the network and gain control"] = median_ms(layout.dcm.observe, pixels) / len(batches[0])
        for step, cost in steps.items():
            report(f"{name} JPEG: {step}", cost, "ms")
        rate, own = extraction_rate(paths, InstantEncoder(encoder))
        report(f"{name} JPEG: a GPU's host alone", rate, "/s", decoding_rate(paths), "decoding")
        report(f"{name} JPEG: of that, in the main process", own, "ms")
    torch.set_num_threads(cores)
