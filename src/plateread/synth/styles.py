"""Generic plate styles, for countries with no layout of their own."""

from dataclasses import dataclass

Range = tuple[float, float]


@dataclass(frozen=True)
class Style:
    """A family of layouts. Lengths are in character heights, and single numbers are probabilities."""

    char_width: Range = (0.46, 0.68)
    above: Range = (0.14, 0.3)
    below: Range = (0.14, 0.3)
    sides: Range = (0.12, 0.6)
    two_rows: bool = False
    band: float = 0.0
    header: float = 0.0
    footer: float = 0.0
    date_row: float = 0.0
    stickers: float = 0.0
    picture: float = 0.02
    side_emblem: float = 0.07
    light_text: float = 0.12
    fitted: bool = True
    """Whether it may have a border, bolts, dirt and a holder."""
    holder_overlap: float = 1.0
    """Factor on the probability that a holder covers its margins."""
    stacked_decor: bool = True
    """Whether it may carry stacked letters that are not in its label."""
    separators: tuple[str, ...] = ("", "", "dash", "dash", "dot", "emblem", "seals")


STYLES = {
    "plain": Style(
        above=(0.25, 0.35),
        below=(0.25, 0.35),
        sides=(0.4, 0.6),
        picture=0,
        side_emblem=0,
        fitted=False,
        separators=("",),
    ),
    "long": Style(band=0.65),
    "tall": Style(
        char_width=(0.33, 0.52),
        above=(0.42, 0.75),
        below=(0.35, 0.65),
        sides=(0.08, 0.4),
        header=0.97,
        footer=0.85,
        stickers=0.75,
        picture=0.55,
        side_emblem=0.33,
        separators=("", "", "", "dash", "dot", "emblem", "emblem", "emblem", "stacked"),
    ),
    "headed": Style(
        char_width=(0.44, 0.75),
        above=(0.35, 0.7),
        sides=(0.04, 0.45),
        header=0.9,
        footer=0.2,
        light_text=0.3,
        separators=("", "", "dot", "dot", "dash", "emblem"),
    ),
    "dated": Style(
        char_width=(0.36, 0.62),
        below=(0.55, 0.95),
        sides=(0.04, 0.5),
        date_row=0.9,
        light_text=0.7,
        separators=("", "", "", "dot"),
    ),
    "chinese": Style(
        char_width=(0.46, 0.54),
        above=(0.24, 0.32),
        below=(0.24, 0.32),
        sides=(0.12, 0.22),
        side_emblem=0.0,
        light_text=0.8,
        separators=("dot",),
    ),
    "two-row": Style(
        char_width=(0.36, 0.64), two_rows=True, band=0.2, header=0.05, separators=("", "dash", "stop", "emblem")
    ),
}
STYLE_SHARES = ["long"] * 7 + ["tall"] * 6 + ["headed"] * 3 + ["dated"] * 2 + ["two-row"] * 3
"""The style names, repeated in proportion to their frequency."""
