import random

import pytest

from benchmarks import jaccard_truth
from databuild.hygiene import exact, partition
from databuild.hygiene.exact import Matcher, alike_links, matches
from databuild.hygiene.shingles import Shingles, possible_anagrams
from databuild.hygiene.similarity import similarity


def edited_pairs():
    """Texts of every length up to beyond the filter's limit, each with a copy near the threshold."""
    chance, texts = random.Random(0), []
    for length in [*range(1, 120), *range(120, 520, 8)] * 4:
        text = "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=length))
        cut = max(1, round(length * chance.uniform(0.65, 1)))
        texts += [
            text,
            text[:cut] + "".join(chance.choices("0123456789", k=chance.randrange(length // 8 + 1))),
        ]
    return list(dict.fromkeys(texts))


@pytest.mark.parametrize(
    ("threshold", "largest_bucket", "most_pairs"),
    [(0.7, 400, 100), (0.8, 400, 100), (0.8, 1, 100), (0.8, 400, 2), (0.95, 400, 100)],
)
def test_an_alike_pair_is_listed_unless_both_texts_are_unsettled(
    monkeypatch, threshold, largest_bucket, most_pairs
):
    monkeypatch.setattr(partition, "_LARGEST_BUCKET", largest_bucket)
    monkeypatch.setattr(partition, "_MOST_PAIRS", most_pairs)
    texts = edited_pairs()
    truth = jaccard_truth.true_pairs(texts, threshold)
    left, right, scores, unsettled = partition.alike_pairs(Shingles.of(texts), threshold)
    listed = [tuple(sorted(pair)) for pair in zip(left.tolist(), right.tolist(), strict=True)]
    assert sorted(listed) == sorted(pair for pair in truth if not unsettled[list(pair)].all())
    assert scores.tolist() == [similarity(texts[one], texts[other]) for one, other in listed]
    assert not unsettled.all()


@pytest.mark.parametrize("threshold", [0.75, 0.8, 0.9])
def test_listing_the_pairs_gives_the_matches_that_looking_up_each_text_does(monkeypatch, threshold):
    template = "Please check the status of order {:05} and tell me when it will arrive"
    texts = [*edited_pairs(), *map(template.format, range(0, 3000, 7)), "abab", "ababab", "ABAB!", "baba"]
    asked, others = texts[1::2], texts[::2]
    listed = Matcher(texts).matches(asked, others, threshold)
    monkeypatch.setattr(exact, "_FEW_QUERIES", len(texts))
    assert listed == matches(asked, others, threshold)
    assert any(listed)
    assert not all(listed)


def test_texts_with_the_same_characters_are_possible_anagrams():
    texts = ["from a to b", "", "from a to c", "从甲到乙", "from b to a", "从乙 到甲"]
    assert possible_anagrams(texts).tolist() == [0, 3, 4, 5]
    assert possible_anagrams([]).tolist() == []


def test_the_exact_searches_find_the_true_pairs_behind_the_filter():
    texts = edited_pairs()
    truth = jaccard_truth.true_pairs(texts, 0.8)
    assert {at for link in alike_links(texts) for at in link} == {at for pair in truth for at in pair}
    matched = {2 * at + 1 for at, match in enumerate(matches(texts[1::2], texts[::2])) if match}
    assert matched == {at for pair in truth if sum(pair) % 2 for at in pair if at % 2}
