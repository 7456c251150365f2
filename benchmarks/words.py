"""Dense SIFT beside VLFeat (Debian's libvlfeat-dev), and word assignment beside faiss.

python -m benchmarks.words --data ../shared/data
"""

import argparse
import ctypes
import ctypes.util
from pathlib import Path

import cv2
import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import encode, load_corpus
from benchmarks.measuring import race
from shotindex.arrays import unit_rows
from shotindex.detectors.preset import load_preset
from shotindex.detectors.records import read_frames
from shotindex.learning.metrics import average_precision
from shotindex.learning.svm import fit_svms
from shotindex.vision.features.sift import bin_centres, dense_sift

BIN, STEP = 5, 6


class VLFeat:
    """The fast `dsift`, on our grid. It keeps a filter for each size of picture."""

    def __init__(self):
        self.vl, self.filters = ctypes.CDLL(ctypes.util.find_library("vl")), {}
        self.vl.vl_dsift_new_basic.restype = ctypes.POINTER(_Filter)

    def __call__(self, grey):
        if grey.shape not in self.filters:
            self.filters[grey.shape] = self._filter(*grey.shape)
        made, pixels = self.filters[grey.shape], grey.astype(np.float32)
        self.vl.vl_dsift_process(made, pixels.ctypes.data_as(ctypes.c_void_p))
        return np.ctypeslib.as_array(made.contents.descriptors, (made.contents.count, 128))

    def _filter(self, height, width):
        made = self.vl.vl_dsift_new_basic(width, height, STEP, BIN)
        made.contents.flat_window = 1
        made.contents.left = bin_centres(width, BIN, STEP)[0, 0]
        made.contents.top = bin_centres(height, BIN, STEP)[0, 0]
        return made


class _Filter(ctypes.Structure):
    """The start of VlDsiftFilter, whose accessors are inline and so not in the library."""

    _fields_ = (
        ("size_and_step", ctypes.c_int * 4),
        ("left", ctypes.c_int),
        ("top", ctypes.c_int),
        ("right_and_bottom", ctypes.c_int * 2),
        ("geometry", ctypes.c_int * 5),
        ("flat_window", ctypes.c_int),
        ("window_size", ctypes.c_double),
        ("count", ctypes.c_int),
        ("dimensions", ctypes.c_int),
        ("frames", ctypes.c_void_p),
        ("descriptors", ctypes.POINTER(ctypes.c_float)),
    )


def root_sift(frame):
    return dense_sift(frame.grey, root=True).reshape(-1, 128)


def faiss_search(vocabulary, index):
    """faiss gets the same few dimensions as we do."""
    return lambda descriptors: index.search(descriptors @ vocabulary.axes, 1)[1][:, 0]


def agreement(first, second, sample):
    return np.mean([np.mean(first(each) == second(each)) for each in sample])


def fastest_inverted_file(vocabulary, exact, sample):
    """Of several numbers of lists, each probed just enough to reach our recall."""
    recall, width = agreement(vocabulary.assign, exact, sample), vocabulary.centres.shape[1]
    searches = {}
    for n_lists in (8, 16, 32, 64, 128):
        index = faiss.IndexIVFFlat(faiss.IndexFlatL2(width), width, n_lists)
        index.train(np.concatenate(sample[:10]) @ vocabulary.axes)
        index.add(vocabulary.centres)
        search = faiss_search(vocabulary, index)
        while agreement(search, exact, sample) < recall:
            index.nprobe += 1
        searches[f"{index.nprobe} of {n_lists} lists"] = search
    name = list(searches)[np.argmin(race(sample, *searches.values()))]
    return name, searches[name]


def map_of(corpus, histograms, view):
    rows = unit_rows(np.sqrt(histograms)).astype(np.float16)
    precisions = []
    for _, labels in corpus.labels.groupby("concept"):
        labels = labels.set_index("file_id").reindex(corpus.picture_files)
        present, test = labels.present.eq(True).to_numpy(), labels.split.eq("test").to_numpy()
        signs = np.where(present, 1, -1) * labels.split.eq("train").to_numpy()
        _, scores = fit_svms(rows, signs, np.zeros_like(signs), view.costs, view.gammas[0])
        precisions.append(average_precision(scores[test, 0], present[test]))
    return np.mean(precisions)


def sift_row(frames):
    greys, peer = [frame.grey for frame in frames], VLFeat()
    ours, theirs = race(greys, dense_sift, peer)
    cosines = [(dense_sift(grey).reshape(-1, 128) * peer(grey)).sum(axis=1) for grey in greys]
    quality = f"median cosine {np.median(np.concatenate(cosines)):.4f}"
    return row("Dense SIFT", ours, "VLFeat, fast `dsift`", theirs, quality)


def assignment_row(corpus, frames):
    preset = load_preset("baseline")
    vocabulary = encode(corpus, preset)[0]["words"].vocabularies["shape"]
    sample = [root_sift(frame) for frame in frames]
    flat = faiss.IndexFlatL2(vocabulary.centres.shape[1])
    flat.add(vocabulary.centres)
    exact = faiss_search(vocabulary, flat)
    name, inverted = fastest_inverted_file(vocabulary, exact, sample[::5])
    searches = vocabulary.assign, inverted
    ours, theirs, exactly = race(sample, *searches, exact)
    recalls = [agreement(search, exact, sample) for search in searches]

    histograms = np.zeros((2, len(corpus.pictures), len(vocabulary)), np.float32)
    for place in range(len(corpus.pictures)):
        descriptors = root_sift(read_frames(corpus.pictures.slice(place, 1))[0])
        for counts, search in zip(histograms, searches, strict=True):
            counts[place] = np.bincount(search(descriptors), minlength=len(vocabulary))
    maps = [map_of(corpus, counts, preset.views["words"]) for counts in histograms]
    quality = "recall {:.3f} against {:.3f}; MAP {:.4f} against {:.4f}".format(*recalls, *maps)
    peer = f"faiss `IndexIVFFlat`, {name} (exact: {exactly:.2f} ms)"
    return row("Word assignment", ours, peer, theirs, quality)


def row(kernel, ours, peer, theirs, quality):
    times = f"{ours:.2f} ms | {peer} | {theirs:.2f} ms | {theirs / ours:.1f}x"
    return f"| {kernel} | {times} | {quality} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    corpus = load_corpus(parser.parse_args().data / "voc2007")
    frames = read_frames(corpus.pictures.slice(0, 100))
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        print("| Kernel | Ours | Peer | Peer's time | Ratio | Agreement |\n" + "|---" * 6 + "|")
        print(sift_row(frames))
        print(assignment_row(corpus, frames))


if __name__ == "__main__":
    main()
