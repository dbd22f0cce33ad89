"""Grouping short texts by their words or their meaning, for a report that has no model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.text import TfidfVectorizer

from databuild.embeddings.embedder import Encode
from databuild.privacy.spans import PLACEHOLDER
from databuild.sources.mining.terms import subject, terms

MAX_EMBEDDED = 400
"""More texts would take the embedding model too long, and are grouped by their words."""
_HEAD_CHARS = 300
_WORD_DISTANCE = 0.85
_MEANING_DISTANCE = 0.6
_NAME_WORDS = 3
_TYPICAL = 8
_SMALL_TALK = frozenset(
    terms(
        "yes yeah yep ok okay sure sorry thanks hmm oh ah wait well maybe really actually still think look "
        "take good great right go continue thing things now see try sounds already"
    )
)


@dataclass(frozen=True)
class AlikeTexts:
    """Texts that are alike."""

    members: tuple[int, ...]
    """Their places, the most typical first."""
    stems: tuple[str, ...]
    """What most sets them apart from the other texts."""

    def name(self, quotes: Sequence[str]) -> str:
        """Its words as the anonymized `quotes` spell them. A word that none holds may be private."""
        spelled: dict[str, str] = {}
        for word in PLACEHOLDER.sub(" ", " ".join(quotes)).casefold().split():
            for stem in (stems := terms(word)):
                spelled.setdefault(stem, word.strip(".,:;!?\"'`()") if len(stems) == 1 else stem)
        words = [spelled[stem] for stem in self.stems if stem in spelled]
        return ", ".join(words[:_NAME_WORDS]) or "other"


def group(texts: Sequence[str], sessions: Sequence[str], embed: Encode | None = None) -> list[AlikeTexts]:
    """The groups that span two sessions or more, those with the most sessions first."""
    stems = [[s for s in subject(text[:_HEAD_CHARS]) if s not in _SMALL_TALK] for text in texts]
    in_sessions = Counter(
        stem for stem, _ in {(s, session) for own, session in zip(stems, sessions, strict=True) for s in own}
    )
    # A word that only one session uses can't make a group, and would only hide what two texts share.
    shared = [[stem for stem in own if in_sessions[stem] > 1] for own in stems]
    places = [place for place, own in enumerate(shared) if own]
    if len(places) < 2:
        return []
    vectorizer = TfidfVectorizer(analyzer=list, dtype=np.float32)
    words = vectorizer.fit_transform([shared[place] for place in places])
    embed = embed if len(texts) <= MAX_EMBEDDED else None
    if embed:
        vectors = embed([texts[place][:_HEAD_CHARS] for place in places])
        similarity = vectors @ vectors.T
    else:
        similarity = (words @ words.T).toarray()
    labels = AgglomerativeClustering(
        n_clusters=None,
        metric="precomputed",
        linkage="average",
        distance_threshold=_MEANING_DISTANCE if embed else _WORD_DISTANCE,
    ).fit_predict(np.clip(1 - similarity, 0, None))
    names = vectorizer.get_feature_names_out()
    groups = []
    for label in np.unique(labels):
        inside = np.flatnonzero(labels == label)
        typical = inside[np.argsort(-similarity[np.ix_(inside, inside)].sum(axis=1), kind="stable")]
        weights = np.asarray(words[inside].sum(axis=0)).ravel()
        leading = np.argsort(-weights, kind="stable")[: 2 * _NAME_WORDS]
        best = tuple(str(names[at]) for at in leading if weights[at] >= weights.max() / 4)
        groups.append(AlikeTexts(tuple(places[at] for at in typical), best))
    spans = {each: len({sessions[place] for place in each.members}) for each in groups}
    return sorted((each for each in groups if spans[each] > 1), key=lambda each: (-spans[each], each.members))


def cheap_quotes(
    found: AlikeTexts, sessions: Sequence[str], lengths: Mapping[str, int], most: int
) -> list[int]:
    """Typical members from short sessions. A quote costs a scan of its whole session for secrets."""
    typical = one_from_each_session(found.members, sessions, _TYPICAL)
    return sorted(typical, key=lambda member: lengths[sessions[member]])[:most]


def one_from_each_session(members: Sequence[int], sessions: Sequence[str], most: int) -> list[int]:
    firsts: dict[str, int] = {}
    for member in members:
        firsts.setdefault(sessions[member], member)
    return list(firsts.values())[:most]
