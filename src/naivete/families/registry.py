"""Every family that a kind or a model file may name."""

from typing import Any

from naivete.families.base import Family
from naivete.families.bernoulli import Bernoulli
from naivete.families.categorical import Categorical, CategoryLift
from naivete.families.covariance import Covariance
from naivete.families.gaussian import Gaussian
from naivete.families.histogram import Histogram
from naivete.families.interaction import Interaction
from naivete.families.multinomial import Multinomial
from naivete.families.poisson import Poisson
from naivete.families.text import Text
from naivete.families.trees import Trees

_ALL: tuple[type[Family[Any]], ...] = (
    Bernoulli,
    Categorical,
    CategoryLift,
    Covariance,
    Gaussian,
    Histogram,
    Interaction,
    Multinomial,
    Poisson,
    Text,
    Trees,
)
FAMILIES = {family.name: family for family in _ALL}
