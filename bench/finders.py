"""Run one face finder on one thread, in whatever environment has it. `bench.detection` calls this.

python -m bench.finders FINDER MIN_SIZE [array|path] < paths.json; a MIN_SIZE of 0 is its default.
"""

import json
import os
import sys
import time

import numpy as np

DLIB_SMALLEST = 80  # pixels; for smaller faces its users enlarge the picture by powers of two
YUNET_SMALLEST = 20  # pixels; for larger faces it is given a smaller picture, to save it time
YUNET_SCORE = 0.7


def pcaface_finder(min_size):
    import pcaface

    def find(image):
        faces = pcaface.find_faces(image, min_size=min_size or None)
        return [face.box for face in faces], [face.eyes.tolist() for face in faces]

    pcaface.set_num_threads(1)
    return pcaface.load_image, find


def dlib_finder(min_size):
    import dlib

    detector = dlib.get_frontal_face_detector()
    doublings = max(round(np.log2(DLIB_SMALLEST / (min_size or DLIB_SMALLEST / 2))), 0)

    def find(image):
        return [(r.left(), r.top(), r.width(), r.height()) for r in detector(image, doublings)], []

    return dlib.load_grayscale_image, find


def haar_finder(min_size):
    import cv2

    cv2.setNumThreads(1)
    cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")

    def find(image):
        return np.array(cascade.detectMultiScale(image, minSize=(min_size, min_size))).tolist(), []

    return lambda path: cv2.imread(path, cv2.IMREAD_GRAYSCALE), find


def yunet_finder(min_size):
    import cv2

    cv2.setNumThreads(1)
    model = os.environ["PCAFACE_TRAINING_DATA"] + "/yunet_n_640_640.onnx"
    network = cv2.FaceDetectorYN.create(model, "", (32, 32), YUNET_SCORE)
    scale = min(YUNET_SMALLEST / (min_size or YUNET_SMALLEST), 1)

    def find(image):
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        network.setInputSize(small.shape[1::-1])
        faces = network.detect(small)[1]
        faces = np.empty((0, 15)) if faces is None else faces / scale
        return faces[:, :4].tolist(), faces[:, 4:8].reshape(-1, 2, 2).tolist()

    return cv2.imread, find


def main(finder, min_size, how="array"):
    finders = {
        "pcaface": pcaface_finder,
        "dlib": dlib_finder,
        "Haar": haar_finder,
        "YuNet": yunet_finder,
    }
    read, find = finders[finder](int(min_size))
    results = []
    for path in json.load(sys.stdin):
        opened = time.perf_counter()
        image = read(path)
        start = opened if how == "path" else time.perf_counter()
        boxes, eyes = find(image)
        results.append({"boxes": boxes, "eyes": eyes, "seconds": time.perf_counter() - start})
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
