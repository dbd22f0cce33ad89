"""What the words around a capitalized word say about whether it names a person."""

import re
from enum import IntEnum
from functools import partial

import regex

from databuild.privacy.rules import Text


class Cue(IntEnum):
    """How strongly the words around a capitalized word say that it names a person."""

    THING = 0
    """What stands here is a product or a place: "the Jordan form", "in Austin"."""
    NONE = 1
    AGENT = 2
    """A person or a program: "ask X", "X says"."""
    PERSON = 3
    """Hardly anything but a person: "thanks X", "X is on leave"."""
    FIELD = 4
    """Nothing but a name can stand here: "Signed-off-by: X"."""


_backwards = partial(regex.compile, flags=regex.REVERSE)

ROLES = (
    "author|committer|assignee|reviewer|reporter|maintainer|owner|contact|customer|patient|employee"
    "|recipient|sender"
    "|approver|applicant|candidate|manager|cardholder|attendee|participant|organizer|speaker|signer|student"
    "|passenger|guest"
)
_FIELD = (
    rf"(?:(?:{ROLES})s?(?:[ _.]?name)?_{{0,2}}|(?:first|last|full|given|family|middle|sur|real|display|legal"
    r"|holder|billing|client|person|nick|user\.)[ _-]?name"
    r"|[a-z][ _-]by|assigned[ _]to|\battn|姓名|联系人|负责人|作者|收件人)"
    r"""\\?["'\]*]{0,2} ?[:=>][\s"'\\\[*]{0,5}|\bmy name(?: is|'s) |user\.name ["']?|@author:? """
    r"|\b(?:todo|fixme|note|xxx|hack)\(@?"
    r"|\b(?:mr|mrs|ms|miss|dr|prof|herr|frau|mme)\.? |(?<![帮给替为])我叫"
)
# These are matched backwards from the name.
_BEFORE = (
    (Cue.FIELD, _backwards(rf"(?:{_FIELD})$")),
    (
        Cue.PERSON,
        _backwards(
            r"(?:\b(?:thanks|thank you|thx|cheers|regards|sincerely|hi|hey|dear|hello|morning|cc|bcc"
            r"|kudos to|thanks to|courtesy of|on behalf of|i'm|i am|call me"
            rf"|(?:{ROLES}|colleague|coworker|teammate|boss|lead|intern|friend|wife|husband|son|daughter"
            r"|engineer|contractor|designer|pm|cto|ceo|dba|guy)(?: is| named| called)?"
            r"|(?:user|someone|person|man|woman|member) (?:named|called)"
            r"|(?:spoke|speak|talk|talked|talking|met|meet|meeting|pair|paired|pairing|sync|synced|chat"
            r"|chatted|1:1|lunch|check|checked) (?:to|with)"
            r"|hand(?:ing|ed)? (?:it |this )?(?:off|over) to|loop(?:ed)? in"
            r"|(?:re)?assign(?:ed)?(?: it| this)? to|(?:written|reviewed|approved|reported|authored"
            r"|contributed|signed|suggested) by"
            r"|copyright(?: \(c\)| ©)?[ 0-9,-]{5,20}|wrote to)[,:]? |^(?:from|to): \"?"
            r"|^(?:--?|—|–|~) ?(?=$)(?<!- )|— )$"
        ),
    ),
    (
        Cue.AGENT,
        _backwards(
            r"(?:\b(?:ask|asked|tell|told|ping|pinged|email|emailed|remind|invite|dm|message|notify|contact"
            r"|call|let|per|with|by|from|according to|(?:wait|waiting|blocked|counting) (?:on|for))[ ]"
            r"|name\W{1,6}|[找问让跟给请和] ?)$"
        ),
    ),
    (
        Cue.THING,
        _backwards(
            r"\b(?:the|a|an|in|use|uses|using|via|into|install|import|class|new|def|type|struct|extends"
            r"|raise|except|san|santa|st\.?|saint|font\W*)[ ]$"
        ),
    ),
)
_SIGN_OFF = re.compile(
    r"\b(?:thanks|thank you|cheers|regards|best|sincerely|wishes|br|yours|--)[,!.]?\s*\n\s*$"
)
_AFTER = (
    (
        Cue.FIELD,
        re.compile(
            r"\"? ?[<(][\w.+-]+@|\"? <<?email_|\s+[0-9]{4}-[0-9-]{5} [0-9:]{8} [+-][0-9]{4} +[0-9]+\)"
        ),
    ),
    (
        Cue.THING,
        re.compile(
            r"(?:'s)? (?:algorithm|distance|theorem|law|filter|transform|method|test|sort|search|tree|matrix"
            r"|optimi[sz]er|curve|distribution|coefficient|series|expansion|calendar|day|ordinal"
            r"|notation|pattern|principle|model|library|framework|server|cluster|region|street|university"
            r"|license|font|theme|api|sdk|cli|v?[0-9]+\.[0-9])\b| = "
        ),
    ),
    (
        Cue.PERSON,
        re.compile(
            r" (?:(?:is|was|will be) (?:out|off|back from|away|ooo|sick|on (?:vacation|leave|holiday|call"
            r"|pto))\b|wrote:|told me|asked (?:me|us)|mentioned|thinks|emailed|pinged|messaged"
            r"|signed off|approved|reviewed|commented|resigned|and i\b|here\b[,.]"
            r"|from (?:the \w+ team|qa|legal|finance|sales|support|ops|hr|security|marketing|infra"
            r"|accounting|design)\b)"
            r"|'s (?:laptop|macbook|pr|review|team|desk|idea|comment|e-?mail|phone|birthday|manager)\b"
            r"|, (?:can|could|would) you\b| +\[?[0-9]{1,2}:[0-9]{2} ?[ap]m"
        ),
    ),
    (
        Cue.AGENT,
        re.compile(
            r"'s |: | (?:said|says|wants|wanted|asked|asks|wrote|suggested|reported|noticed|pushed|merged"
            r"|left|owns|needs|prefers|added|found|broke|sent|opened|tested|filed|fixed|joined|agrees|agreed"
            r"|disagrees|replied|confirmed|requested|complained|raised|shared|works|worked|believes|knows"
            r"|likes|changed|created|will|has|had|can|should)\b| ?(?:说|写的|负责)"
        ),
    ),
)


def cue_before(text: Text, start: int) -> Cue:
    before = text.before(start, 48)
    return next((cue for cue, pattern in _BEFORE if pattern.match(before)), Cue.NONE)


def cue_around(text: Text, start: int, end: int) -> Cue:
    before, after = text.before(start, 48), text.after(end, 48)
    alone = not before.strip() and re.match(r"\s*$|,| \|", after)
    if alone and _SIGN_OFF.search(text.lower[max(0, start - 30) : start]):
        return Cue.PERSON
    found = cue_before(text, start), next((cue for cue, pattern in _AFTER if pattern.match(after)), Cue.NONE)
    return Cue.THING if Cue.THING in found and max(found) < Cue.PERSON else max(found)
