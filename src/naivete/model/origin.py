"""Where a model's training rows came from."""

from dataclasses import dataclass, field
from functools import cached_property

from naivete.data.table import Name

SEVERAL_ZONES = "several zones"  # Times were written with more than one offset from UTC.
OPAQUE = "opaque"  # Some number or date was written in a way that only the reader understands.


@dataclass(frozen=True)
class Origin:
    """What later files need, besides the schema, to be read as the training data was."""

    target: Name = None
    weight: Name = None
    header: tuple[Name, ...] = ()  # Every column in order, for files that have no header.
    styles: dict[str, str] = field(default_factory=dict)  # By column: decimal mark or date order.

    # By column, where its values do not show it: DURATION, a time zone, SEVERAL_ZONES or OPAQUE.
    storage: dict[Name, str] = field(default_factory=dict)
    is_from_text: bool = False  # Whether marks such as NA and ? were read as blanks.

    @cached_property
    def passed_over(self) -> list[Name]:
        """The columns that training saw, but not as evidence."""
        return [name for name in (self.target, self.weight) if name is not None]
