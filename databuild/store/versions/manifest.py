"""The files of a version. They hold no clock time, name or path, so equal inputs give equal bytes."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from databuild.example import SPLITS, Example, SplitName
from databuild.files import FORMAT_VERSION, NEWEST_FORMAT, json_line, sha256
from databuild.store.records.version import GROUPS, MANIFEST, manifest_digest
from databuild.store.rows import encode, joined
from databuild.store.upgrade import needs_format_2
from databuild.text import count

Splits = Mapping[SplitName, Sequence[Example]]


def row_files(splits: Splits, groups: Mapping[str, str], lines: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files that hold a version's rows. `lines` are the pool's `row_lines`."""
    places = sorted((row.id, side) for side, rows in splits.items() for row in rows)
    index = "".join(
        json_line({"id": row_id, "split": side, "group": groups[row_id]}) for row_id, side in places
    )
    return {f"{side}.jsonl": joined(lines, splits[side]) for side in SPLITS} | {GROUPS: encode(index)}


def describe(
    splits: Splits, groups: Mapping[str, str], pool: Sequence[Example], lines: Mapping[str, bytes]
) -> dict[str, Any]:
    """What a manifest says about the rows."""
    frozen = [row for side in SPLITS for row in splits[side]]
    rejected = sum(row.review == "rejected" for row in pool)
    # Only a version that needs format 2 has the key, so that all others keep the bytes of format 1.
    replays = {"replays": sum(row.replay is not None for row in frozen)} if needs_format_2(frozen) else {}
    return {
        **replays,
        "rows_sha256": sha256(joined(lines, frozen)),
        "labelled": all(row.labelled for row in frozen),
        "pool": {
            "sha256": sha256(joined(lines)),
            "rows": len(pool),
            "frozen": len(frozen),
            "waiting": len(pool) - len(frozen) - rejected,
            "rejected": rejected,
        },
        "splits": {
            side: {
                "rows": len(splits[side]),
                "groups": len({groups[row.id] for row in splits[side]}),
                **{
                    column: _tally(map(attrgetter(column), splits[side]))
                    for column in ("source", "difficulty", "category")
                },
            }
            for side in SPLITS
        },
        "models": _tally(str(row.provenance["model"]) for row in frozen if row.provenance.get("model")),
        "review": {
            **{
                decision: sorted(row.id for row in pool if row.review == decision)
                for decision in ("accepted", "edited", "rejected")
            },
            "unreviewed": sum(not row.reviewed for row in frozen),
        },
    }


def sealed(files: Mapping[str, bytes], facts: Mapping[str, Any], flags: str) -> dict[str, bytes]:
    """`files` with the manifest that vouches for them, and the card."""
    manifest = {**facts, "files": {name: sha256(content) for name, content in files.items()}}
    newer = "replays" in manifest or needs_format_2(scorer=manifest["scorer"])
    format_version = NEWEST_FORMAT if newer else FORMAT_VERSION
    stamped = {"format_version": format_version, "digest": manifest_digest(manifest), **manifest}
    return {
        **files,
        MANIFEST: encode(json.dumps(stamped, ensure_ascii=False, indent=2) + "\n"),
        "README.md": encode(_card(manifest, flags)),
    }


def _tally(values: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(values).items()))


def _card(manifest: Mapping[str, Any], flags: str) -> str:
    splits, pool, review = manifest["splits"], manifest["pool"], manifest["review"]
    sources: Counter[str] = sum((Counter(splits[side]["source"]) for side in SPLITS), Counter())
    facts = [
        f"Split with {_code(flags)}.",
        f"Sources: {_listed(sources)}.",
        f"Rows that a model wrote or labelled: {_listed(manifest['models']) or 'none'}.",
        f"Reviewed: {pool['frozen'] - review['unreviewed']:,} of {count(pool['frozen'], 'row')}.",
        f"Left in the pool: {pool['waiting']:,} waiting for an answer, {pool['rejected']:,} rejected.",
    ]
    if found := manifest.get("paraphrases"):
        facts.append(f"Sets of paraphrases: {len(found['sets']):,}, found with {_code(found['model'])}.")
    if not manifest["labelled"]:
        facts.append("No row has an expected answer yet, so nothing can be scored on this version.")
    return "\n".join(
        [
            f"# Evaluation dataset, version {manifest['version']}",
            "",
            "Made by `databuild split`. Each row is a task (`task_input`) and what a good reply does",
            "(`expected_behavior`). Related rows form a group, and a group lies in one split.",
            "",
            "| Split | Rows | Groups |",
            "|---|--:|--:|",
            *(f"| {side} | {splits[side]['rows']:,} | {splits[side]['groups']:,} |" for side in SPLITS),
            "",
            *(f"- {fact}" for fact in facts),
            "",
            "Train rewrites a prompt, val selects one, and the holdout judges it once: don't tune on it.",
            "`manifest.json` holds the hashes of the files, and an edited version is refused.",
            "",
        ]
    )


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{_code(name)} ({number:,})" for name, number in sorted(counts.items()))


def _code(text: str) -> str:
    """A Markdown code span that `text` can't break out of."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
