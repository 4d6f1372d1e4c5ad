"""How a country arranges its plates. Lengths are in heights of the main characters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class GroupLayout:
    """The placement of one group: the tokens between two gaps or row breaks of a pattern.

    Attributes
    ----------
    gap : float
        Distance from the previous group of the row.
    divider : str
        Content of that gap: "line" (across the plate), "bar" (across the row), "dash", "dot", "stop", "emblem",
        "text" (the `label`), or "" for nothing.
    label : str
        Small print for the "text" divider, with "|" between alternatives.
    inner_divider : str
        Content of the spaces between the group's own tokens.
    height : float
        Of the group's characters.
    alignment : float
        Position of a smaller group in its row, from 0 (top) to 1 (bottom).
    stretch : float
        Factor on the character width.
    spacing : float, optional
        Replaces the layout's.
    cell : float
        Minimum width, in which the tokens are centred.
    caption : str
        Small print above or below a smaller group.
    stacked : bool
        Whether the tokens stand one above another.
    """

    gap: float = 0.0
    divider: str = ""
    label: str = ""
    inner_divider: str = ""
    height: float = 1.0
    alignment: float = 0.5
    stretch: float = 1.0
    spacing: float | None = None
    cell: float = 0.0
    caption: str = ""
    stacked: bool = False


@dataclass(frozen=True)
class PlateLayout:
    """One design of plate. The generator varies every length around the value given here.

    Attributes
    ----------
    groups : sequence of GroupLayout
        In the order of the pattern. Further groups get a plain gap.
    formats : sequence of int
        Indices into `Country.patterns`, repeated in proportion to their frequency. By default all.
    weight : float
        Frequency relative to the country's other layouts.
    two_rows : bool
        Whether "/" in a pattern breaks the row.
    colours : sequence of str
        Alternatives such as "black on white".
    char_width, spacing, stroke : float
        Width of a digit, distance between tokens, and stroke width.
    letter_height, letter_width : float
        Maximum size of a letter or word. The width applies to non-Latin tokens only.
    letter_alignment : float
        Position of a smaller letter in its group, from 0 (top) to 1 (bottom).
    fill_letters : bool
        Whether non-Latin tokens are stretched to that maximum size instead of keeping their proportions.
    monospaced : bool
        Whether narrow characters usually take a digit's width.
    above, below, sides, row_gap : float
        Margins, and the distance between rows.
    band : str
        "left" or "right" for a strip with a flag or country code.
    side_bolts : bool
        Whether bolts stand level with the text.
    header, footer : sequence of str
        Small print in equal columns, each with "|" between alternatives.
    header_colours : sequence of str
        Alternative backgrounds of the header.
    symbols : mapping of str to str
        Tokens that are drawn as another character.
    """

    groups: Sequence[GroupLayout] = ()
    formats: Sequence[int] = ()
    weight: float = 1.0
    two_rows: bool = False
    colours: Sequence[str] = ("black on white",)
    char_width: float = 0.55
    spacing: float = 0.13
    stroke: float = 0.13
    letter_height: float = 1.0
    letter_width: float = 1.0
    letter_alignment: float = 0.5
    fill_letters: bool = False
    monospaced: bool = True
    above: float = 0.22
    below: float = 0.22
    sides: float = 0.3
    row_gap: float = 0.25
    band: str = ""
    side_bolts: bool = False
    header: Sequence[str] = ()
    footer: Sequence[str] = ()
    header_colours: Sequence[str] = ()
    symbols: Mapping[str, str] = field(default_factory=dict)
