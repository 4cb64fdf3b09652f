"""Data frames, nested tensors and what read_data gives."""

import pickle

import numpy as np
import pandas as pd
import pytest
import relspace
import torch


def test_a_data_frame_of_one_column_is_that_column(shared):
    files = relspace.read_data(shared / "more-inputs/tables/clean.csv")
    frame = pd.DataFrame({"path": files.paths, "label": files.labels, "group": range(12)})
    frame.index += 5
    quick = {"effort": "fast", "pixels": 4096}
    plain = relspace.Classifier(**quick).fit(pickle.loads(pickle.dumps(files)))
    framed = relspace.Classifier(**quick).fit(frame[["path"]], frame[["label"]], frame[["group"]])
    np.testing.assert_array_equal(framed.predict_proba(frame[["path"]]), plain.predict_proba(files))
    assert framed.score(frame[["path"]].to_numpy(), frame[["label"]]) == 1
    with pytest.raises(relspace.Error, match="columns path, label, group; give one"):
        framed.predict(frame)


@pytest.mark.filterwarnings("ignore:.*nested tensors")
@pytest.mark.parametrize("kind", ["jagged", "strided", "with holes"])
def test_a_nested_tensor_is_its_sets(kind):
    padded = torch.randn(4, 9, 5, generator=torch.Generator().manual_seed(0))
    lengths = torch.tensor([3, 9, 1, 6])
    sets = [rows[:length] for rows, length in zip(padded, lengths, strict=True)]
    if kind == "with holes":
        nested = torch.nested.narrow(padded, 1, 0, lengths, layout=torch.jagged)
    else:
        nested = torch.nested.nested_tensor(sets, layout=getattr(torch, kind))
    expected = [[torch.cdist(a, b).amin(dim=1).mean() for b in sets] for a in sets]
    np.testing.assert_allclose(relspace.distances(nested, nested), expected, atol=1e-5)
    assert list(relspace.Classifier().fit(nested, [0, 1, 0, 1]).predict(nested)) == list(
        relspace.Classifier().fit(sets, [0, 1, 0, 1]).predict(sets)
    )
