"""Both decoders against an enumeration of every legal tag sequence."""

from functools import cache, partial
from itertools import product

import pytest
import torch
from seqeval.metrics.sequence_labeling import get_entities

from gemnet.data.sentence import tag_set
from gemnet.model.batch import Batch
from gemnet.model.crf import CrfDecoder
from gemnet.model.semicrf import BEGIN, INSIDE, LAST, ROLES, UNIT, SemiCrfDecoder, roles

TYPES, WIDTH, MAX_SPAN, FEATURES = ["A", "B"], 6, 3, 4
TAGS = tag_set(TYPES)
LENGTHS = [5, 1, 3, 4]
MASK = torch.arange(5) < torch.tensor(LENGTHS)[:, None]


def legal_sequences(length):
    for ids in product(range(len(TAGS)), repeat=length):
        tags = ["O", *(TAGS[id_] for id_ in ids)]
        if all(tag[0] != "I" or tags[at][2:] == tag[2:] for at, tag in enumerate(tags[1:])):
            yield ids


def randomised(decoder, seed, spread):
    torch.manual_seed(seed)
    for parameter in decoder.parameters():
        torch.nn.init.normal_(parameter, std=spread)
    torch.nn.init.normal_(next(iter(decoder.transitions.parameters())))
    return decoder.requires_grad_(False), torch.randn(len(LENGTHS), 5, WIDTH)


def entities_of(ids):
    return get_entities([TAGS[id_] for id_ in ids])


def assert_confidences(factors, ids, candidates, scores):
    """An entity's confidence is the share of the probability of the sequences that hold it."""
    for entity in entities_of(ids):
        holds = torch.tensor([entity in entities_of(other) for other in candidates])
        found = factors[entity[1] : entity[2] + 1].prod().item()
        assert found == pytest.approx(scores.softmax(0)[holds].sum().item(), abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_viterbi_and_confidences_are_those_of_pytorch_crfs_likelihoods(seed):
    decoder, states = randomised(CrfDecoder(WIDTH, len(TYPES)), seed, spread=1)
    decoded = decoder.decode(states, Batch(MASK))
    for row, length in enumerate(LENGTHS):
        candidates = torch.tensor(list(legal_sequences(length)))
        emissions = decoder.emit(states[row, :length]).expand(len(candidates), -1, -1)
        likelihoods = decoder.transitions(emissions, candidates, reduction="none")
        assert decoded[row, :length].tolist() == candidates[likelihoods.argmax()].tolist()
        for ids in (decoded[row, :length], candidates[len(candidates) // 2], candidates[-1]):
            decoded[row, :length] = ids
            factors = decoder.confidence(states, Batch(MASK), decoded)[row]
            assert_confidences(factors, ids.tolist(), candidates.tolist(), likelihoods)


def role_of(word, start, last):
    return UNIT if start == last else BEGIN if word == start else LAST if word == last else INSIDE


def segment_score(scorer, states, z, start, last, class_):
    """Word by word, as Liu et al. define it."""
    u, total = scorer.project(states), 0
    for word in range(start, last + 1):
        offset = word - start
        x = [
            u[word],
            u[start] - u[last],
            scorer.offsets.weight[offset],
            z[last, last - start, offset],
        ]
        label = 1 + role_of(word, start, last) * len(TYPES) + class_ - 1 if class_ else 0
        total += scorer.labels(torch.cat(x))[label]
    return total


def sequence_score(decoder, score_of, ids):
    segments = [(start, last, 1 + TYPES.index(type_)) for type_, start, last in entities_of(ids)]
    segments = sorted(segments + [(word, word, 0) for word, id_ in enumerate(ids) if id_ == 0])
    if any(last - start >= MAX_SPAN for start, last, _ in segments):
        return torch.tensor(-torch.inf)
    classes, moves = [class_ for _, _, class_ in segments], decoder.transitions
    total = moves.start[classes[0]] + moves.moves[classes[:-1], classes[1:]].sum()
    total += moves.end[classes[-1]]
    return total + sum(score_of(*segment) for segment in segments)


@pytest.mark.parametrize("seed", range(3))
def test_the_semi_markov_likelihood_best_path_and_confidences_equal_brute_force(seed):
    decoder = SemiCrfDecoder(WIDTH, len(TYPES), MAX_SPAN, FEATURES)
    decoder, states = randomised(decoder, seed, spread=0.2)
    z = torch.randn(len(LENGTHS), 5, MAX_SPAN, MAX_SPAN, FEATURES)  # [B, last, extent, offset, F]
    features = torch.einsum("blmif,mir->blmrf", z, roles(MAX_SPAN))
    assert features.shape[3] == ROLES
    gold, expected_loss, best = torch.zeros(len(LENGTHS), 5, dtype=torch.long), 0, []
    for row, length in enumerate(LENGTHS):
        candidates = list(legal_sequences(length))
        score_of = cache(partial(segment_score, decoder.scorer, states[row], z[row]))
        scores = torch.stack([sequence_score(decoder, score_of, ids) for ids in candidates])
        chosen = torch.multinomial(scores.isfinite().float(), 1).item()
        gold[row, :length] = torch.tensor(candidates[chosen])
        expected_loss += scores.logsumexp(0) - scores[chosen]
        best.append(list(candidates[scores.argmax()]))
        factors = decoder.confidence(states, Batch(MASK, span_features=features), gold)[row]
        assert_confidences(factors, candidates[chosen], candidates, scores)
    batch = Batch(MASK, tags=gold, span_features=features)
    assert decoder.loss(states, batch).item() == pytest.approx(expected_loss.item(), rel=1e-4)
    decoded = decoder.decode(states, batch)
    assert [decoded[row, :length].tolist() for row, length in enumerate(LENGTHS)] == best
