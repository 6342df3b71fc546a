"""Makes users' text drawable in any script, from whichever fonts are installed."""

from functools import cache

from matplotlib.font_manager import FontProperties, findfont, fontManager
from matplotlib.ft2font import FT2Font

_PLACEHOLDERS = ("Last Resort", "cmex", "cmmi", "cmsy")  # Their glyphs are not the signs' own.


def lettered(text: str, points: float) -> tuple[str, FontProperties]:
    """The text, and a font with fallbacks for it. A sign that no font has is given by its code."""
    font = FontProperties(size=points)
    usual, signs, families = _signs_of(findfont(font)), [], list(font.get_family())
    for sign in text:
        if not sign.isprintable():
            sign = " "
        elif ord(sign) not in usual:
            if (family := _family_with(sign)) is None:
                sign = f"[U+{ord(sign):04X}]"
            else:
                families.append(family)
        signs.append(sign)
    font.set_family(list(dict.fromkeys(families)))
    return "".join(signs), font


def _family_with(sign: str) -> str | None:
    upright = (f for f in fontManager.ttflist if (f.style, f.weight) == ("normal", 400))
    for family in sorted({font.name for font in upright}):
        if not family.startswith(_PLACEHOLDERS):
            file = findfont(FontProperties(family=[family]))
            if ord(sign) in _signs_of(file):
                return family
    return None


@cache
def _signs_of(file: str) -> frozenset[int]:
    return frozenset(FT2Font(file).get_charmap())
