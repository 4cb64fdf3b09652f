"""An SVM on a precomputed kernel, by LIBSVM.

It calls the library that relspace itself is built with. scikit-learn wraps the same solver, but
takes longer to import than a whole table's SVMs take to fit.
"""

import ctypes
import ctypes.util
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_void_p

import numpy as np
from numpy.typing import NDArray

C_SVC, PRECOMPUTED = 0, 4
NODE = np.dtype([("index", np.intc), ("value", np.double)], align=True)


class Problem(ctypes.Structure):
    _fields_ = (("count", c_int), ("signs", c_void_p), ("rows", c_void_p))


class Parameter(ctypes.Structure):
    _fields_ = (
        *((name, c_int) for name in ("svm_type", "kernel_type", "degree")),
        *((name, c_double) for name in ("gamma", "coef0", "cache_size", "eps", "C")),
        ("nr_weight", c_int),
        *((name, c_void_p) for name in ("weight_label", "weight")),
        *((name, c_double) for name in ("nu", "p")),
        *((name, c_int) for name in ("shrinking", "probability")),
    )


libsvm = ctypes.CDLL(ctypes.util.find_library("svm") or "libsvm.so")
libsvm.svm_train.restype = c_void_p
libsvm.svm_predict_values.argtypes = (c_void_p, c_void_p, POINTER(c_double))
SILENT = ctypes.CFUNCTYPE(None, c_char_p)(lambda _: None)
libsvm.svm_set_print_string_function(SILENT)


def svm_scores(
    kernel: NDArray[np.float32], positive: NDArray[np.bool_], cost: float
) -> NDArray[np.float64]:
    """Columns are the training items. Their rows come first, then those of the items to score."""
    count = len(positive)
    # A row starts with its own number, counted from 1, and is indexed by those of the others.
    nodes = np.empty((len(kernel), count + 2), NODE)
    nodes["index"] = np.array([*range(count + 1), -1])
    nodes["value"][:, 0] = np.arange(1, len(kernel) + 1)
    nodes["value"][:, 1:-1] = kernel
    rows = nodes.ctypes.data + nodes.strides[0] * np.arange(len(kernel))
    # The solver stops at a tolerance, so the order matters: negatives first, as in scikit-learn.
    signs = np.where(positive, -1.0, 1.0)
    problem = Problem(count, signs.ctypes.data, rows.ctypes.data)
    parameter = Parameter(C_SVC, PRECOMPUTED, cache_size=32, eps=1e-3, C=cost, shrinking=1)
    model = c_void_p(libsvm.svm_train(byref(problem), byref(parameter)))
    scores, score = [], c_double()
    for row in rows[count:].tolist():
        libsvm.svm_predict_values(model, row, score)
        scores.append(-score.value)
    libsvm.svm_free_and_destroy_model(byref(model))
    return np.array(scores)
