"""Saves a gallery of documents, and reranks the candidates of a rough first search by MaxSim."""

import numpy as np
import relspace

# Stand-ins for a text encoder's tokens. Each query is a noisy part of one document.
random = np.random.default_rng(0)
documents = [random.standard_normal((n, 128), np.float32) for n in random.integers(20, 60, 2000)]
wanted = [7, 500, 1999]
queries = [documents[i][:16] + 0.5 * random.standard_normal((16, 128), np.float32) for i in wanted]

gallery = relspace.Gallery()
numbers = gallery.add(documents)
gallery.save("documents.npz")

# The first search compares one mean vector for each text.
query_means, document_means = ([x.mean(axis=0) for x in texts] for texts in (queries, documents))
_, nearest = relspace.distances(
    np.array(query_means),
    np.array(document_means),
    "none",
    metric="cosine",
    neighbors=50,
    indices=True,
)
candidates = numbers[nearest[:, 0]]

gallery = relspace.Gallery.load("documents.npz", mmap=True)
scores, best = gallery.search(queries, k=3, reduce="maxsim", metric="cosine", candidates=candidates)
for document, found, score in zip(wanted, best, scores, strict=True):
    print(f"a query from document {document} finds {found[0]}, with the score {score[0]:.1f}")
