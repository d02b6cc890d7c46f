"""The papers' equations as plain loops, sharing no code with the package."""

import torch


def squash(s, constant=1.0):
    squared = (s * s).sum()
    return squared / (constant + squared) * s / squared.sqrt()


def route(*arguments, **settings):
    return route_and_couple(*arguments, **settings)[0]


def route_and_couple(
    inputs, matrices, biases, *, rounds=3, leaky=False, amend=False, constant=1.0, scale=1.0
):
    """One group of input capsules to ``len(matrices)`` output capsules."""
    outputs = range(len(matrices))
    votes = [[matrices[j] @ u + biases[j] for j in outputs] for u in inputs]
    logits = [[inputs[0].new_zeros(()) for _ in outputs] for _ in inputs]
    for _ in range(rounds):
        couplings = []
        for u, row in zip(inputs, logits, strict=True):
            total = sum(logit.exp() for logit in row) + (1 if leaky else 0)
            presence = (u * u).sum().sqrt() if amend else 1
            couplings.append([presence * logit.exp() / total for logit in row])
        v = [
            squash(
                scale * sum(c[j] * vote[j] for c, vote in zip(couplings, votes, strict=True)),
                constant,
            )
            for j in outputs
        ]
        logits = [
            [row[j] + vote[j] @ v[j] for j in outputs]
            for row, vote in zip(logits, votes, strict=True)
        ]
    return torch.stack(v), torch.stack([torch.stack(row) for row in couplings])


def adjacency(heads):
    matrix = torch.zeros(len(heads), len(heads), dtype=torch.float64)
    for word, head in enumerate(heads):
        if head is not None:
            matrix[head, word] = 1
    return matrix


def syntax(layer, x, a):
    w0, w1, w2 = (each.weight.T for each in (layer.first.lin, layer.second.lin, layer.output))
    return (a @ (a @ x @ w0).relu() @ w1).softmax(1) @ w2


def attention(layer, x):
    queries, keys, values = (w.chunk(layer.heads) for w in layer.query_key_value.weight.chunk(3))
    heads = [
        ((x @ q.T) @ (x @ k.T).T / x.size(1) ** 0.5).softmax(1) @ (x @ v.T)
        for q, k, v in zip(queries, keys, values, strict=True)
    ]
    return x + torch.cat(heads, dim=1) @ layer.output.weight.T
