"""The exact labels of drawn plates."""

from dataclasses import dataclass, replace

from plateread.decode.tokens import compose_text
from plateread.geometry import Array, Quad, transform_points

HIDDEN = "?"
"""The label of a token that is covered, outside the image, or not one of the recogniser's classes."""


@dataclass(frozen=True)
class RowTruth:
    """The label of one row.

    Attributes
    ----------
    text : str
        The tokens, concatenated.
    corners : ndarray, shape (4, 2)
        The quad around the row, in pixels.
    characters : ndarray, shape (n, 4, 2)
        The quad of each token.
    tokens : tuple of str
        From left to right, and from the top in a stack. If they are omitted or do not spell `text`, each character
        of `text` is a token.
    """

    text: str
    corners: Quad
    characters: Array
    tokens: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if "".join(self.tokens) != self.text:
            object.__setattr__(self, "tokens", tuple(self.text))

    @property
    def visible(self) -> Quad:
        """The quad around the row without any hidden tokens at its ends."""
        shown = [index for index, token in enumerate(self.tokens) if token != HIDDEN]
        if not 0 < len(shown) < len(self.tokens):
            return self.corners
        # Tokens may be lower than the row, so their sides are extended to the row's top and bottom edges.
        quad = self.characters[[shown[0], shown[-1], shown[-1], shown[0]], range(4)]
        sides = quad[[3, 2, 1, 0]] - quad
        edge_starts = self.corners[[0, 0, 3, 3]]
        edge_normals = (self.corners[[1, 1, 2, 2]] - edge_starts)[:, ::-1] * (-1, 1)
        steps = ((edge_starts - quad) * edge_normals).sum(1) / (sides * edge_normals).sum(1)
        return (quad + steps[:, None] * sides).astype(quad.dtype)


@dataclass(frozen=True)
class PlateTruth:
    """The label of a drawn plate.

    Attributes
    ----------
    rows : tuple of RowTruth
        From the top.
    corners : ndarray, shape (4, 2)
        The quad around the plate, in pixels.
    light_text : bool
        Whether the text is lighter than its background.
    """

    rows: tuple[RowTruth, ...]
    corners: Quad
    light_text: bool

    @property
    def text(self) -> str:
        """The text as `Plate.text` gives it: in reading order, with each script's own code points."""
        return compose_text([token for row in self.rows for token in row.tokens])

    def transform(self, matrix: Array) -> "PlateTruth":
        """Return the label after a 3×3 homography."""
        rows = tuple(
            replace(
                row, corners=transform_points(row.corners, matrix), characters=transform_points(row.characters, matrix)
            )
            for row in self.rows
        )
        return replace(self, rows=rows, corners=transform_points(self.corners, matrix))
