"""Fits the scorer of proposed secrets and writes its weights: `python -m benchmarks.privacy.fit`.

It learns from the folders `cases` and `seen`, and from `training.py`. Parts of Python's standard library and
of the packages in `uv.lock` serve as text that holds no secret. Run it after any change to the shapes, the
cues or the evidence.
"""

import json
import re
import sysconfig
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from random import Random

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.privacy.training import combinations
from benchmarks.privacy.unseen import SEEN, cases
from benchmarks.privacy.written import DEVELOPMENT, fill
from databuild.privacy.detectors import read_views
from databuild.privacy.secrets import evidence, scorer
from databuild.privacy.secrets.proposals import propose
from databuild.privacy.secrets.tokens import find_certain

Sample = tuple[tuple[str, ...], bool]
"""The features of a proposed value, and whether it is a secret."""

FILLINGS = 12
COMBINATIONS = 32_000
PACKAGES = sorted({package.name for package in metadata.distributions()} - {"databuild-evolve"})
TEXT_FILE = re.compile(r"METADATA|\.(?:py|pyx|h|cc?|cpp|js|css|html|md|rst|toml|ya?ml|sh|tex)$")
FILES_OF_A_PACKAGE = 14
MAY_BE_A_CREDENTIAL = re.compile(
    r"any (?:secret-name=.*quoted|name=place|length=(?:3[0-9]|[46][04]|more))|^uuid always", re.M
)
REGULARIZATION = 0.7


def samples_of(marked: str) -> Iterator[Sample]:
    """A proposal that only overlaps a secret teaches nothing, and neither does a certain token."""
    secrets = {
        (match.start() - 2 * index, match.end() - 2 * index - 2)
        for index, match in enumerate(re.finditer("«[^»]*»", marked))
    }
    for view in read_views(re.sub("[«»]", "", marked), ""):
        shift = view.start - view.lead
        certain = [(span.start + shift, span.end + shift) for span in find_certain(view.text)]
        for proposal in {proposal[:2]: proposal for proposal in reversed(list(propose(view.text)))}.values():
            place = proposal.start + shift, proposal.end + shift
            others = [*certain, *(secrets - {place})]
            if not any(start < place[1] and place[0] < end for start, end in others):
                found = evidence.features(proposal.shape, evidence.context_of(view.text, proposal))
                yield tuple(found), place in secrets


def written_samples(template: str, rng: Random) -> Iterator[Sample]:
    for number in range(FILLINGS):
        varied = template.replace("{pw}", "{P}") if number % 4 else template
        yield from samples_of(fill(varied, rng).replace("¶", "\n"))


def written_templates() -> list[str]:
    """Personal data is no secret, so its marks are taken off."""
    return [
        line if path.stem == "secrets" else re.sub("[«»]", "", line)
        for path in DEVELOPMENT
        for line in path.read_text("utf-8").splitlines()[1:]
    ]


def seen_samples() -> Iterator[Sample]:
    for seed in range(FILLINGS):
        for case in cases(seed, SEEN):
            text = re.sub("[«»]", "", case.text)
            yield from samples_of(text.replace(case.secret, f"«{case.secret}»") if case.secret else text)


def other_samples(rng: Random) -> Iterator[Sample]:
    for template in combinations(rng, COMBINATIONS):
        yield from samples_of(fill(template, rng).replace("¶", "\n"))
    root, library = Path(sysconfig.get_path("stdlib")), set[Sample]()
    for path in sorted(root.rglob("*.py"))[::3]:
        if not {"site-packages", "test", "tests", "idle_test"} & set(path.relative_to(root).parts):
            library.update(samples_of(re.sub("[«»]", "", path.read_text("utf-8", "replace"))))
    yield from sorted(library | set(package_samples(rng)))


def package_samples(rng: Random) -> Iterator[Sample]:
    """Installed packages add C, JavaScript and Markdown. Their examples of credentials are left out."""
    for name in PACKAGES:
        paths = sorted(path for path in metadata.files(name) or () if TEXT_FILE.search(path.name))
        for path in rng.sample(paths, min(len(paths), FILES_OF_A_PACKAGE)):
            text = Path(path.locate()).read_text("utf-8", "replace")[:40_000]
            samples = samples_of(re.sub("[«»]", "", text))
            yield from (sample for sample in samples if not MAY_BE_A_CREDENTIAL.search("\n".join(sample[0])))


def fit(samples: Iterable[Sample]) -> dict[str, float]:
    """The L1 penalty leaves most features without a weight, so the rest can be read."""
    counts = Counter(samples)
    vectorizer = CountVectorizer(analyzer=list, binary=True, min_df=4)
    table = vectorizer.fit_transform(features for features, _ in counts)
    model = LogisticRegression(
        C=REGULARIZATION, l1_ratio=1, solver="liblinear", fit_intercept=False, random_state=0
    )
    model.fit(table, [secret for _, secret in counts], sample_weight=list(counts.values()))
    pairs = zip(vectorizer.get_feature_names_out(), model.coef_[0].round(1).tolist(), strict=True)
    return {name: weight for name, weight in pairs if abs(weight) > 0.1}


def write(weights: dict[str, float]) -> None:
    groups = defaultdict(list)
    for feature, weight in weights.items():
        group, name = feature.split(" ")
        groups[group].append(f"{json.dumps(name)}:{weight}")
    parts = [
        textwrap.fill(
            f'"{group}": {{{", ".join(items)}}}', 150, subsequent_indent="  ", break_on_hyphens=False
        )
        for group, items in groups.items()
    ]
    Path(scorer.__file__).with_name("weights.json").write_text("{\n" + ",\n".join(parts) + "\n}\n", "utf-8")


if __name__ == "__main__":
    rng = Random(0)
    written = [sample for template in written_templates() for sample in written_samples(template, rng)]
    write(fit([*written, *seen_samples(), *other_samples(rng)]))
