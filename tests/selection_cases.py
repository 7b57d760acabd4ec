"""Data whose number of clusters is known."""

import numpy as np

WORDS = "apple banana cherry elephant guitar hospital keyboard mountain orange penguin tiger window"


def blobs(sizes=(60, 90, 40, 120), n_features=3, seed=0):
    """Unit Gaussians at least 12 apart, and each row's blob."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = np.zeros((len(sizes), n_features))
    centres[:, 1], centres[:, 0] = np.divmod(np.arange(len(sizes)), np.ceil(len(sizes) ** 0.5))
    return 12 * centres[labels] + rng.normal(size=(len(labels), n_features)), labels


def misspelt_words(copies=30):
    """Twelve words, each copy with one letter changed and another dropped."""
    rng, misspelt = np.random.default_rng(0), []
    for word in WORDS.split() * copies:
        letters = list(word)
        letters[rng.integers(len(word))] = rng.choice(list("abcdefghijklmnopqrstuvwxyz"))
        letters[rng.integers(len(word))] = ""
        misspelt.append("".join(letters))
    return misspelt
