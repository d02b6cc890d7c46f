"""The papers' equations as plain loops, sharing no code with the package."""

import torch


def squash(s, constant=1.0):
    squared = (s * s).sum()
    return squared / (constant + squared) * s / squared.sqrt()


def route(*arguments, **settings):
    return route_and_couple(*arguments, **settings)[0]


def route_and_couple(
    inputs, matrices, biases, *, iterations=3, leaky=False, amend=False, constant=1.0, scale=1.0
):
    """One group of input capsules to ``len(matrices)`` output capsules."""
    outputs = range(len(matrices))
    votes = [[matrices[j] @ u + biases[j] for j in outputs] for u in inputs]
    logits = [[inputs[0].new_zeros(()) for _ in outputs] for _ in inputs]
    for _ in range(iterations):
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
    *lower, last, output = (weight.T for weight in layer.parameters())
    for w in lower:
        x = (a @ x @ w).relu()
    return (a @ x @ last).softmax(1) @ output


def typed_syntax(layer, x, edges):
    """``edges`` has a ``(head, dependent, relation)`` for each."""
    *embeddings, root = layer.relations.weight
    embeddings[0] = 0 * root
    h = [
        x[word] + sum([embeddings[kind] for _, to, kind in edges if to == word] or [root])
        for word in range(len(x))
    ]
    rows = []
    for word in range(len(x)):
        message = layer.own(h[word])
        for head in (head for head, to, _ in edges if to == word):
            message = message + layer.from_head.lin.weight @ h[head]
        dependents = [to for head, to, _ in edges if head == word]
        for each in dependents:
            scaled = h[each] / (len(dependents) + 1) ** 0.5
            message = message + layer.from_dependents.lin.weight @ scaled
        gelu = message * (1 + (message / 2**0.5).erf()) / 2
        rows.append(x[word] + layer.gate * layer.output(gelu))
    return torch.stack(rows)


def class_capsules(layer, h):
    """One graph's capsules, and their logits."""
    v = [(h @ w).softmax(0) @ h for w in layer.attention.weight]
    parts = zip(layer.probability.weight, v, layer.probability.bias, strict=True)
    return v, torch.stack([u @ v_i + b for u, v_i, b in parts])


def routed_capsules(layer, x, *, classes, channels, stride=1, **settings):
    """One graph's capsule lengths, with n-grams and windows of 3."""

    def routed(routing, inputs, scale=1.0):
        matrices, biases = routing.weight[..., :-1], routing.weight[..., -1]
        return list(route(inputs, matrices, biases, scale=scale, **settings))

    centres, constant = range(0, len(x), stride), settings.get("constant", 1.0)
    n, padded = len(centres), [0 * x[0], *x, 0 * x[0]]
    ngrams = [layer.convolution(torch.cat(padded[t : t + 3])).relu() for t in centres]
    primary = [[squash(s, constant) for s in layer.primary(g).split(channels)] for g in ngrams]
    windows = [[u for at in primary[max(0, t - 1) : t + 2] for u in at] for t in range(n)]
    capsules = [v for window in windows for v in routed(layer.window_routing, window)]
    outputs = routed(layer.class_routing, capsules, scale=classes / (8 * n**0.5))
    return torch.stack([capsule.norm() for capsule in outputs[:classes]])


def attention(layer, x):
    queries, keys, values = (w.chunk(layer.heads) for w in layer.query_key_value.weight.chunk(3))
    heads = [
        ((x @ q.T) @ (x @ k.T).T / x.size(1) ** 0.5).softmax(1) @ (x @ v.T)
        for q, k, v in zip(queries, keys, values, strict=True)
    ]
    return x + torch.cat(heads, dim=1) @ layer.output.weight.T


def assert_same_with_gradients(fast, plain, inputs):
    torch.testing.assert_close(fast, plain)
    direction = torch.randn_like(plain)
    torch.testing.assert_close(*(torch.autograd.grad(x, inputs, direction) for x in (fast, plain)))


def randomised(layer):
    """In double precision, with no weight left at a zero or a one that would hide it."""
    torch.manual_seed(0)
    for parameter in layer.double().parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return layer.eval()
