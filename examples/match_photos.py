"""Matches the keypoints of two photos, with Lowe's ratio test and the mutual check.

python match_photos.py first.jpg second.jpg
"""

import sys

import numpy as np
import relspace

first, second = relspace.extract(sys.argv[1:3], features="sift")
a, b = first.descriptors, second.descriptors

# A match counts if it is clearly better than the next best, and each row is the other's nearest.
distances, rows = relspace.distances(a, b, "none", paired=True, neighbors=2, indices=True)
_, back = relspace.distances(b, a, "none", paired=True, indices=True)
distinct = distances[:, 0] < 0.8 * distances[:, 1]
mutual = back[rows[:, 0]] == np.arange(len(a))
kept = np.flatnonzero(distinct & mutual)

moves = np.asarray(second.positions)[rows[kept, 0]] - np.asarray(first.positions)[kept]
print(f"{len(kept)} matches among {len(a)} and {len(b)} keypoints")
print("median shift: {:.0f}, {:.0f}".format(*np.median(moves, axis=0)))
