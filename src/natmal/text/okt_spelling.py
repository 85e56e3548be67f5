"""Bringing the spellings of chat and comments nearer to the standard ones, for ``Okt.normalize``."""

import re

from natmal.text.hangul import FINALS, to_jamo, with_any_final

_REPEATED_LETTER = re.compile(r"([가-힣ㄱ-ㅣ])\1{3,}")
_REPEATED_WORD = re.compile(r"((?!(.)\2)[가-힣]{2,3}?)\1{2,}")
_TEARS = re.compile("([ㅠㅜ]{3})[ㅠㅜ]+")

# A keyboard joins the first ㅋ of a laugh to the syllable before it, and the first ㅠ of a sob to a final ㅁ.
_BEFORE_LAUGH = re.compile("(?![엌녘읔읗좋놓넣낳닿쌓렇랗떻맣얗])[가-힣](?=[ㅋㅎ])|(?<!부)엌(?=[ㅋㅎ])")
_BEFORE_SOB = re.compile("([가-힣])뮤(?=[ㅠㅜ])")

# ㅅ for the ㅆ of the past tense, of 겠 and of 재밌, where an ending follows. 무엇, 씨앗, 빼앗다 and 타겟 are right,
# as are the nouns 엿 and 갓, and 낫다 but in verbs such as 끝나다 and 짜증나다.
_SINGLE_S = re.compile(
    "(?:[햇봣됏줫왓웟셧졋렷겻쳣]|(?<!무)엇|(?<![씨빼])앗|(?<![타포])겟|(?<=재)밋"
    r"|\B엿|갓(?![을은]\b)|(?<=[끝만증어타각])낫)"
    "(?=[다어는네음습지던고을으게엇었])"
)
_PLAYFUL_ENDING = re.compile(r"(?:(?<=니)[당닷]|(?<=[네세어아에예해])[욤욧]|(?<=[네세어에])용)\b")
_STANDARD_ENDINGS = {"당": "다", "닷": "다", "욤": "요", "욧": "요", "용": "요"}

_STANDARD_WORDS = {
    "이건": "이것은",
    "그건": "그것은",
    "저건": "저것은",
    "무얼": "무엇을",
    "첨부터": "처음부터",
    "왜케": "왜이렇게",
    "왤케": "왜이렇게",
    "넘흐": "너무",
    "오나전": "완전",
}
_STANDARD_PARTS = {
    "더라구": "더라고",
    "왠만": "웬만",
    "웬지": "왠지",
    "이따구": "이따위",
    "샤릉": "사랑",
    "어떻해": "어떡해",
}
_STANDARD = _STANDARD_WORDS | _STANDARD_PARTS
_MISSPELLED = re.compile(rf"\b(?:{'|'.join(_STANDARD_WORDS)})(?![가-힣])|{'|'.join(_STANDARD_PARTS)}")


def _with_final(syllable: str, final: str) -> str:
    return with_any_final(syllable)[FINALS.index(final) + 1]


def _without_laugh(match: re.Match[str]) -> str:
    syllable = match[0]
    return with_any_final(syllable)[0] if to_jamo(syllable)[2:] in ("ㅋ", "ㅎ") else syllable


def _without_sob(match: re.Match[str]) -> str:
    return match[0] if to_jamo(match[1])[2:] else _with_final(match[1], "ㅁ")


def standardised(text: str) -> str:
    """The text with laughs set apart, repeats shortened, and common misspellings corrected."""
    text = _BEFORE_LAUGH.sub(_without_laugh, text)
    text = _BEFORE_SOB.sub(_without_sob, text)
    text = _REPEATED_LETTER.sub(lambda match: match[1] * 3, text)
    text = _TEARS.sub(lambda match: match[1], text)
    text = _REPEATED_WORD.sub(lambda match: match[1] * 2, text)
    text = _SINGLE_S.sub(lambda match: _with_final(match[0], "ㅆ"), text)
    text = _PLAYFUL_ENDING.sub(lambda match: _STANDARD_ENDINGS[match[0]], text)
    return _MISSPELLED.sub(lambda match: _STANDARD[match[0]], text)
