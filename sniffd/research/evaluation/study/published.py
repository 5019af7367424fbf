"""The figures that the prose and tables of Puig et al. give. Those only drawn in its plots are left out."""

from collections.abc import Sequence
from typing import NamedTuple

from sniffd.research.evaluation.study.dataset import Device


class PublishedDevice(NamedTuple):
    model: str
    frames: int  # Table II
    matched: int  # Table V


DEVICES = {
    "A": PublishedDevice("Samsung Galaxy M31", 45, 40),
    "B": PublishedDevice("Xiaomi Redmi 4", 129, 129),
    "C": PublishedDevice("Samsung Galaxy S4", 1236, 1236),
    "D": PublishedDevice("Huawei P8 Lite", 6, 6),
    "E": PublishedDevice("Xiaomi Mi A2 Lite", 115, 0),
    "G": PublishedDevice("Huawei P20", 617, 617),
    "H": PublishedDevice("Samsung Galaxy S6 Edge+", 12, 12),
    "I": PublishedDevice("Samsung Galaxy S7", 28, 28),
    "J": PublishedDevice("Xiaomi Redmi 5 Plus", 165, 73),
    "K": PublishedDevice("Samsung Galaxy J6", 34, 28),
    "L": PublishedDevice("Google Pixel 3a", 54, 0),
    "M": PublishedDevice("Apple iPhone XS Max", 21, 19),
    "N": PublishedDevice("Apple iPhone 6", 27, 27),
    "O": PublishedDevice("OnePlus Nord", 62, 9),
    "Q": PublishedDevice("Huawei P10", 98, 98),
    "R": PublishedDevice("Honor 9", 287, 287),
    "S": PublishedDevice("Xiaomi Redmi Note 7", 64, 64),
    "T": PublishedDevice("Xiaomi Redmi Note 9S", 17, 12),
    "U": PublishedDevice("Apple iPhone XR", 5, 0),
    "V": PublishedDevice("Google Pixel 3a", 27, 0),
    "W": PublishedDevice("Apple iPhone 12", 539, 539),
    "X": PublishedDevice("Apple iPhone 7", 7, 0),
}

# At 22 devices, by setup and algorithm.
SCORES = {
    ("S2.3", "dbscan"): {"accuracy": 88.6},
    ("S3.3", "kmeans"): {"accuracy": 58.9, "precision": 61.6, "recall": 62.2},
    ("S3.3", "dbscan"): {"accuracy": 89.6, "precision": 72.4, "recall": 66.5},
    ("S3.3", "optics"): {"accuracy": 63.5, "precision": 30.4, "recall": 24.5},
}
MEAN_DBSCAN_ACCURACY_IN_S1_3 = 88.28  # over its four sizes
GAIN_OF_DECOMPOSING_IN_S3 = 22.85  # for DBSCAN at 22 devices, in percent of the accuracy with raw HT


def are_the_papers(devices: Sequence[Device]) -> bool:
    return {device.name for device in devices} == DEVICES.keys()
