"""Attention in NumPy, for one sequence. Arrays are indexed by token, head and column."""

import numpy as np


def causal(queries, keys, from_end=True):
    """Which keys each query sees. The diagonal ends at the last key, or starts at the first."""
    return np.tri(queries, keys, keys - queries if from_end else 0, bool)


def _for_each_head(keys, q):
    return keys.repeat(q.shape[1] // keys.shape[1], 1).swapaxes(0, 1)


def _softmax(q, k, scale, visible):
    scores = np.where(visible, q.swapaxes(0, 1) @ _for_each_head(k, q).swapaxes(1, 2) * scale, -np.inf)
    log_sums = np.logaddexp.reduce(scores, axis=-1)
    return np.exp(scores - log_sums[..., None]), log_sums


def attend(q, k, v, scale, visible=True):
    """The output, and the logarithm of each softmax's denominator."""
    weights, log_sums = _softmax(q, k, scale, visible)
    return (weights @ _for_each_head(v, q)).swapaxes(0, 1), log_sums.T


def gradients(q, k, v, d_out, scale, visible):
    """Those of Q, K and V, for each of the query's heads."""
    weights, _ = _softmax(q, k, scale, visible)
    d_out = d_out.swapaxes(0, 1)
    d_weights = d_out @ _for_each_head(v, q).swapaxes(1, 2)
    d_scores = scale * weights * (d_weights - (weights * d_weights).sum(-1, keepdims=True))
    d_q, d_k = d_scores @ _for_each_head(k, q), d_scores.swapaxes(1, 2) @ q.swapaxes(0, 1)
    return [gradient.swapaxes(0, 1) for gradient in (d_q, d_k, weights.swapaxes(1, 2) @ d_out)]


def starts(lengths):
    return np.cumsum([0, *lengths], dtype=np.int32)


def spans(lengths):
    return [slice(end - length, end) for length, end in zip(lengths, np.cumsum(lengths), strict=True)]
