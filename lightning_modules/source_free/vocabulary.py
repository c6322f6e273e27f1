"""Texts as TF-IDF rows."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfVectorizer
from torch import Tensor

MOST_TERMS = 20_000


class Vocabulary(NamedTuple):
    """Plain values, so that it can be saved with a model. Counts are sublinear, and rows have unit length."""

    terms: list[str]
    idf: Tensor

    @classmethod
    def of(cls, texts: Sequence[str]) -> tuple[Self, csr_matrix]:
        """The commonest words less English stop words, and the rows. Large corpora drop words in under 5 texts."""
        least = min(max(len(texts) // 200, 1), 5)
        vectorizer = TfidfVectorizer(sublinear_tf=True, stop_words="english", min_df=least, max_features=MOST_TERMS)
        try:
            rows = vectorizer.fit_transform(texts)
        except ValueError:
            raise ValueError("the texts have no words to learn from") from None
        return cls(vectorizer.get_feature_names_out().tolist(), torch.from_numpy(vectorizer.idf_)), rows

    def rows(self, texts: Sequence[str]) -> csr_matrix:
        vectorizer = TfidfVectorizer(sublinear_tf=True, vocabulary=self.terms)
        vectorizer.idf_ = self.idf.cpu().numpy()
        return vectorizer.transform(texts)
