"""Choosing a Writer's tokens, for a batch at once. A row leaves the batch when it is finished."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from natmal._support.arrays import Array
from natmal.nn.generator import END, UNKNOWN, Context, Writer


def _next_scores(writer: Writer, tokens: Tensor, context: Context, states: Any) -> tuple[Tensor, list[Any]]:
    vectors, states = writer(tokens[:, None], context, states)
    scores = writer.scores(vectors[:, 0])
    scores[:, UNKNOWN] = -torch.inf
    return scores, states


def _rows(states: list[Any], chosen: Tensor) -> list[Any]:
    return [tuple(part[:, chosen] for part in each) if isinstance(each, tuple) else each[:, chosen] for each in states]


def beam_search(writer: Writer, context: Context, limit: int, width: int) -> list[list[int]]:
    """For each row, the tokens of highest mean log probability that were found. A width of 1 is greedy search.

    ``limit`` is the most tokens that each may have.
    """
    device, rows, states = writer.device, np.arange(len(context.vector)), None
    best, best_means = [list[int]() for _ in rows], np.full(len(rows), -np.inf)
    paths, totals = np.full((len(rows), 1, 1), END), torch.zeros(len(rows), 1, device=device)
    while len(rows):
        _, beams, length = paths.shape
        scores, states = _next_scores(writer, torch.from_numpy(paths[..., -1].ravel()).to(device), context, states)
        chances = scores.log_softmax(dim=1).view(len(rows), beams, -1)
        ending = (totals + chances[..., END]).cpu().numpy()
        chances[..., END] = -torch.inf
        leading, tokens = (
            chances.topk(min(width, chances.shape[2]), dim=2) if width > 1 else chances.max(dim=2, keepdim=True)
        )
        totals, places = (totals[..., None] + leading).flatten(1).topk(min(width, leading[0].numel()), dim=1)
        going_on, full = totals.cpu().numpy(), length > limit

        # A path ends only where ending would have earned it a place in the beam.
        means = np.where((ending >= going_on[:, -1:]) | full, ending / length, -np.inf)
        for at in np.flatnonzero(means.max(axis=1) > best_means[rows]).tolist():
            best[rows[at]], best_means[rows[at]] = paths[at, means[at].argmax(), 1:].tolist(), means[at].max()
        kept = np.flatnonzero((best_means[rows] < going_on[:, 0] / length) & (not full))

        chosen = torch.from_numpy(kept).to(device)
        parents = places[chosen] // leading.shape[2]
        added = tokens.flatten(1).gather(1, places)[chosen].cpu().numpy()
        paths = np.concatenate([paths[kept[:, None], parents.cpu().numpy()], added[..., None]], axis=2)
        states = _rows(states, (chosen[:, None] * beams + parents).ravel())
        if len(kept) < len(rows):
            rows, totals, context = rows[kept], totals[chosen], context.rows(chosen)
    return best


def _drawn(scores: Tensor, luck: Tensor, temperature: float, top_k: int) -> Tensor:
    if not temperature:
        return scores.argmax(dim=1)
    scores, tokens = scores.topk(top_k, dim=1) if 0 < top_k < scores.shape[1] else (scores, None)
    bounds = ((scores - scores.amax(dim=1, keepdim=True)) / temperature).exp().cumsum(dim=1)
    places = torch.searchsorted(bounds, luck[:, None] * bounds[:, -1:])
    return (places if tokens is None else tokens.gather(1, places))[:, 0]


def sample(
    writer: Writer,
    context: Context,
    prompts: list[Array],
    luck: list[np.random.Generator],
    limit: int,
    temperature: float,
    top_k: int,
) -> list[list[int]]:
    """Up to ``limit`` tokens after each prompt. Each row draws on its own ``luck``, so its batch does not matter."""
    device, rows, written = writer.device, np.arange(len(prompts)), [list[int]() for _ in prompts]
    tokens, states, step = torch.full((len(rows),), END, device=device), None, 0
    while len(rows):
        scores, states = _next_scores(writer, tokens, context, states)
        draws = torch.tensor([1 - luck[row].random() for row in rows.tolist()], dtype=scores.dtype, device=device)
        following, kept = [], []
        for at, (row, token) in enumerate(zip(rows.tolist(), _drawn(scores, draws, temperature, top_k).tolist())):  # noqa: B905
            if step < len(prompts[row]):
                token = int(prompts[row][step])
            elif token == END or len(written[row]) >= limit:
                continue
            else:
                written[row].append(token)
            following.append(token)
            kept.append(at)
        tokens, step = torch.tensor(following, dtype=torch.long, device=device), step + 1
        if len(kept) < len(rows):
            chosen = torch.tensor(kept, dtype=torch.long, device=device)
            rows, context, states = rows[kept], context.rows(chosen), _rows(states, chosen)
    return written
