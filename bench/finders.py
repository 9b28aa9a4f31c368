"""Run one face finder on one thread, in whatever environment has it. `bench.detection` calls this.

python -m bench.finders FINDER MIN_SIZE [array|path] < paths.json; a MIN_SIZE of 0 is its default.
"""

import json
import sys
import time

import numpy as np

DLIB_SMALLEST = 80  # pixels; for smaller faces its users enlarge the picture by powers of two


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


def main(finder, min_size, how="array"):
    make = {"pcaface": pcaface_finder, "dlib": dlib_finder, "haar": haar_finder}[finder]
    read, find = make(int(min_size))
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
