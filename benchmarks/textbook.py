"""The first paper as an engineer would write it in a day: OpenCV and scikit-learn in pandas UDFs.

It has as many latent rounds as we do, and measures flow on frames of our size. Each function takes
and returns Spark DataFrames, and runs on one thread a worker.
"""

import pickle

import cv2
import numpy as np
import pandas as pd
from sklearn.cluster import MiniBatchKMeans
from sklearn.linear_model import Ridge
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

WORDS, ROWS, COLUMNS = 1000, 18, 22
LATENT_ROUNDS, FLOW_SIZE = 2, (160, 120)
ENCODED = "shot_id string, words binary, blocks binary, maps binary"
_DIAGONAL = np.float32([[0, 1, 2], [-1, 0, 1], [-2, -1, 0]])


def _one_thread():
    cv2.setNumThreads(1)
    threadpool_limits(1)


def _decode(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


def _sift(picture):
    height, width = picture.shape[:2]
    y, x = (axis.ravel() for axis in np.mgrid[10 : height - 10 : 6, 10 : width - 10 : 6])
    # OpenCV's descriptor is six times a keypoint's size wide.
    points = cv2.KeyPoint_convert(np.float32([x, y]).T.copy(), size=20 / 6)
    _, descriptors = cv2.SIFT_create().compute(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), points)
    roots = np.sqrt(descriptors / (descriptors.sum(axis=1, keepdims=True) + 1e-6))
    return roots, y * ROWS // height * COLUMNS + x * COLUMNS // width


def _saliency_maps(picture, previous):
    b, g, r = cv2.split(picture.astype(np.float32) / 255)
    greys = [cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) for each in (previous, picture)]
    small = [cv2.resize(each, FLOW_SIZE, interpolation=cv2.INTER_AREA) for each in greys]
    flow = cv2.calcOpticalFlowFarneback(*small, None, 0.5, 3, 15, 3, 5, 1.2, 0)
    strength, direction = cv2.cartToPolar(*cv2.split(flow))
    top, maps = np.maximum(np.maximum(r, g), b) + 1e-3, []
    flicker = (greys[1].astype(np.float32) - greys[0]) / 255
    colours = [(r + g + b) / 3, (r - g) / top, (b - np.minimum(r, g)) / top]
    for plane in (*colours, flicker, direction / 6.3, strength):
        for _ in range(3):
            plane = cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            edges = [cv2.Sobel(plane, -1, 1, 0), cv2.Sobel(plane, -1, 0, 1)]
            for edge in (*edges, cv2.filter2D(plane, -1, _DIAGONAL)):
                smooth = cv2.GaussianBlur(np.abs(edge), (5, 5), 0)
                maps.append(cv2.resize(smooth, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA))
    return np.float16(maps)


def fit_vocabulary(keyframes):
    jpegs = keyframes.select("image").limit(540).toPandas().image  # a million descriptors
    descriptors = np.concatenate([_sift(_decode(each))[0] for each in jpegs])
    return MiniBatchKMeans(WORDS, batch_size=4096, n_init=1, random_state=0).fit(descriptors)


def encode(keyframes, vocabulary):
    def row(shot_id, jpeg, previous):
        picture = _decode(jpeg)
        descriptors, blocks = _sift(picture)
        arrays = np.int16(vocabulary.predict(descriptors)), np.int16(blocks)
        arrays += (_saliency_maps(picture, _decode(previous or jpeg)),)
        return shot_id, *(each.tobytes() for each in arrays)

    def work(frames):
        _one_thread()
        for frame in frames:
            rows = map(row, frame.shot_id, frame.image, frame.previous_image)
            yield pd.DataFrame(rows, columns=["shot_id", "words", "blocks", "maps"])

    return keyframes.mapInPandas(work, ENCODED)


def _unpack(frame):
    return [
        (
            np.frombuffer(words, np.int16),
            np.frombuffer(blocks, np.int16),
            np.frombuffer(maps, np.float16).astype(np.float32).reshape(54, -1).T,
        )
        for words, blocks, maps in zip(frame.words, frame.blocks, frame.maps, strict=True)
    ]


def _best_box(shot, votes):
    """Every rectangle of blocks at once, from an integral image. Returns a mask of the blocks."""
    grid = np.bincount(shot[1], votes[shot[0]], ROWS * COLUMNS).reshape(ROWS, COLUMNS)
    sums, (tops, bottoms) = cv2.integral(grid), np.triu_indices(ROWS + 1, 1)
    strips = sums[bottoms] - sums[tops]
    gains = strips - np.minimum.accumulate(strips, axis=1)
    strip, right = np.unravel_index(gains.argmax(), gains.shape)
    mask = np.zeros((ROWS, COLUMNS))
    mask[tops[strip] : bottoms[strip], strips[strip, : right + 1].argmin() : right] = 1
    return mask.ravel()


def _histogram(shot, weights):
    counts = np.bincount(shot[0], weights[shot[1]], WORDS)
    return counts / max(counts.sum(), 1e-9)


def _attend(shot, votes, task):
    salient = _best_box(shot, votes).mean() > 0.1
    weights = np.maximum(shot[2] @ task, 1e-3) if salient else np.ones(ROWS * COLUMNS)
    return np.sqrt(_histogram(shot, weights))


def train(labelled):
    """labelled: encoded rows with `concept` and `present`. Gives a pickled model a concept."""

    def work(frame):
        _one_thread()
        shots, present = _unpack(frame), frame.present.to_numpy(bool)
        some = np.r_[np.flatnonzero(present)[:500], np.flatnonzero(~present)[:1000]]
        boxes = np.ones((len(some), ROWS * COLUMNS))
        for _ in range(LATENT_ROUNDS):
            rows = [_histogram(shots[at], box) for at, box in zip(some, boxes, strict=True)]
            votes = LinearSVC(C=10, class_weight="balanced").fit(rows, present[some]).coef_[0]
            boxes = np.array([_best_box(shots[at], votes) for at in some])
        maps = np.concatenate([shots[at][2] for at in some[present[some]]])
        task = Ridge(fit_intercept=False).fit(maps, boxes[present[some]].ravel()).coef_
        svm = SVC(C=3, cache_size=1000).fit([_attend(each, votes, task) for each in shots], present)
        model = pickle.dumps((votes, task, svm))
        return pd.DataFrame(
            {"concept": frame.concept[:1], "model": [model], "support": len(svm.support_)}
        )

    return labelled.groupBy("concept").applyInPandas(
        work, "concept string, model binary, support long"
    )


def detect(encoded, models):
    """models: the pandas DataFrame of what `train` gave."""
    shared = encoded.sparkSession.sparkContext.broadcast(dict(models[["concept", "model"]].values))

    def work(frames):
        _one_thread()
        loaded = {concept: pickle.loads(model) for concept, model in shared.value.items()}
        for frame in frames:
            shots = _unpack(frame)
            for concept, (votes, task, svm) in loaded.items():
                scores = svm.decision_function([_attend(each, votes, task) for each in shots])
                yield pd.DataFrame({"shot_id": frame.shot_id, "concept": concept, "score": scores})

    return encoded.mapInPandas(work, "shot_id string, concept string, score double")
