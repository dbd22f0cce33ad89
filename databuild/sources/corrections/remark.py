"""What the things that a person said have in common, wherever a model is asked about them."""

from dataclasses import dataclass

from databuild.example import Example
from databuild.privacy import session_pseudonym
from databuild.store.records.fingerprints import group_hash
from importers import Turn


@dataclass(frozen=True, slots=True)
class Remark:
    """Something that a person said in one turn. Its text is raw."""

    turn: Turn

    @property
    def id(self) -> str:
        return self.turn.id

    @property
    def session(self) -> str:
        return session_pseudonym(self.turn.source, self.turn.lineage)

    @property
    def about(self) -> tuple[str, ...]:
        """The ids under which `forget` finds a stored reply about this remark."""
        session = group_hash(Example(self.id, "", session=self.session), "session")
        return tuple(dict.fromkeys((self.id, self.turn.id, session)))
