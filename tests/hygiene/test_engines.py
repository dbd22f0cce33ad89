"""The fast paths against their definitions: datasketch for MinHash, and plain sets for Jaccard."""

import csv
import itertools
import json
import runpy

import numpy as np
import pytest
from datasketch import MinHash
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks import jaccard_truth, split_truth
from databuild.hygiene import dedupe, minhash, shingles
from databuild.hygiene.exact import alike_links, matches
from databuild.hygiene.shingles import Shingles
from databuild.hygiene.similarity import grams, normalise, similarity
from tests.support.texts import chinese, edited_families, paste, sentence

ODD = [
    "",
    "a",
    "ab",
    "abc",
    "aaaaaa",
    "好",
    "你好",
    "𠮷野家の𩸽",
    "ＦＵＬＬ width",
    "नमस्ते दुनिया",
    "👍",
    "x\0y",
    "cut \ud83d",
]
SMALL_ALPHABET = st.lists(st.text("ab 好𠮷", max_size=14), min_size=1, max_size=14)


def datasketch_signature(text):
    sketch = MinHash()
    sketch.update_batch([gram.encode() for gram in grams(text)])
    return sketch.hashvalues


def components(size, links):
    one, other = np.array(list(links), int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(one)), (one, other)), shape=(size, size))
    return connected_components(graph, directed=False)[1].tolist()


@pytest.mark.parametrize("batch", [50, 1 << 16])
def test_the_batch_kernel_equals_datasketch_bit_for_bit(monkeypatch, batch):
    monkeypatch.setattr(shingles, "_BATCH", batch)
    texts = list(map(normalise, [*ODD, paste(), *edited_families(15), *ODD]))
    ours = minhash.signatures(Shingles.of(texts))
    theirs = np.array(list(map(datasketch_signature, texts)))
    assert ours.dtype == theirs.dtype
    assert np.array_equal(ours, theirs)


@settings(max_examples=25)
@given(st.lists(st.text(max_size=30), min_size=1, max_size=4))
def test_any_text_has_datasketchs_signature(texts):
    texts = list(map(normalise, texts))
    assert np.array_equal(minhash.signatures(Shingles.of(texts)), list(map(datasketch_signature, texts)))


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_is_normalised_as_all_other_text_is(text):
    assert normalise(text) == normalise(f"{text}。")


@settings(max_examples=80)
@given(SMALL_ALPHABET, SMALL_ALPHABET, st.sampled_from([0.2, 0.5, 0.75, 0.8, 1.0]))
def test_matches_finds_the_first_most_alike_text(texts, others, threshold):
    for text, match in zip(texts, matches(texts, others, threshold), strict=True):
        scores = [similarity(text, other) for other in others]
        best = (scores.index(max(scores)), max(scores)) if max(scores) >= threshold else None
        assert (match and (match.index, match.similarity)) == best


@pytest.mark.parametrize("threshold", [0.5, 0.8, 0.9])
def test_links_connect_exactly_what_true_pairs_connect(threshold):
    texts = [*edited_families(100), *(f"{sentence('template')} {number}" for number in range(60))]
    truth, links = (
        jaccard_truth.true_pairs(texts, threshold),
        list(alike_links(list(map(normalise, texts)), threshold)),
    )
    assert {(min(link), max(link)) for link in links} <= truth
    assert components(len(texts), links) == components(len(texts), truth)
    assert 100 < len(links) < len(texts)


@pytest.mark.parametrize("threshold", [0.6, 0.8, 0.95])
@pytest.mark.parametrize("exact_up_to", [0, 10**6], ids=["minhash", "exact"])
def test_each_engine_drops_only_true_duplicates_and_leaves_no_pair(monkeypatch, exact_up_to, threshold):
    monkeypatch.setattr(dedupe, "EXACT_UP_TO", exact_up_to)
    texts = edited_families(200)
    truth, found = jaccard_truth.true_pairs(texts, threshold), dedupe.find_duplicates(texts, threshold)
    drops = {(match.index, at) for at, match in enumerate(found) if match}
    assert len(drops) > 10
    assert drops <= truth
    assert not any(found[kept] for kept, _ in drops)
    assert all(found[one] or found[other] for one, other in truth)


@pytest.mark.parametrize(
    "template",
    [
        "Please check the status of order {:05} and tell me when it will arrive at my home",
        "Please check the status of order {:08} and tell me when it will arrive",
        chinese("template", 60) + "{:05}",
    ],
    ids=["alike", "near the threshold", "Chinese"],
)
def test_a_template_has_a_bounded_number_of_links_and_leaves_few_pairs(monkeypatch, template):
    monkeypatch.setattr(dedupe, "EXACT_UP_TO", 0)
    texts = [template.format(number * 7919 % 10**5) for number in range(1000)]
    links = minhash.earlier_candidates(Shingles.of(list(map(normalise, texts))), 0.8)
    assert sum(map(len, links.values())) <= 16 * len(texts)
    kept = [text for text, match in zip(texts, dedupe.find_duplicates(texts), strict=True) if not match]
    assert len({later for _, later in jaccard_truth.true_pairs(kept, 0.8)}) <= 0.01 * len(texts)
    assert len(kept) < len(texts) / 2


def test_a_full_table_of_kept_texts_makes_room_and_shared_lines_hide_no_match(monkeypatch):
    monkeypatch.setattr(minhash, "_RECENT", 4)
    monkeypatch.setattr(minhash, "_TABLE_LINES", 1024)
    texts = [sentence(number, 9 + 60 * (number % 2)) for number in range(7)]
    recent = minhash._RecentlyKept(Shingles.of([*texts, *(f"{text} ok" for text in texts)]), 0.8)
    recent.join(range(7))
    assert [list(recent.nearest(7 + at)) for at in range(7)] == [[], [], [], [3], [4], [5], [6]]


def test_banking77s_official_split_leaks_a_tenth_of_its_test_rows(shared_data):
    def read(part):
        with (shared_data / f"queries/banking77_{part}.csv").open(encoding="utf-8", newline="") as file:
            return [record["text"] for record in csv.DictReader(file)]

    assert sum(map(bool, matches(read("test"), read("train")))) == 314


def test_the_benchmarks_measure_what_the_reference_tools_do(shared_data):
    jaccard, cases = (
        runpy.run_path(str(shared_data.parent / "tools" / name))
        for name in ("exact_jaccard.py", "split_cases.py")
    )
    with (shared_data / "queries/crosswoz_user_turns.jsonl").open(encoding="utf-8") as file:
        texts = [json.loads(line)["text"] for line in itertools.islice(file, 1500)] + edited_families(50)
    sets = [jaccard["char_grams"](3)(jaccard["normalise"](text)) for text in texts]
    earlier, later, _ = jaccard["exact_pairs"](sets, 0.8)
    assert jaccard_truth.true_pairs(texts, 0.8) == set(zip(earlier.tolist(), later.tolist(), strict=True))

    for arguments in [(0,), (1,), (2,), (0, 1000, 200)]:
        session, category = split_truth.simulate(*arguments)
        assert np.array_equal((session, category), cases["simulate"](*arguments))
        ours = split_truth.quality(session, category, session % 3)
        theirs = cases["metrics"](session, category, session % 3)
        assert (ours.size_error, ours.category_error) == (theirs["size_err"], theirs["cat_err"])
