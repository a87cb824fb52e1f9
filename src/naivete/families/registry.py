"""Every family that a model file may name."""

from naivete.families.base import Block
from naivete.families.bernoulli import Bernoulli
from naivete.families.categorical import Categorical
from naivete.families.gaussian import Gaussian
from naivete.families.histogram import Histogram
from naivete.families.joint import Joint
from naivete.families.multinomial import Multinomial
from naivete.families.pair import Pair
from naivete.families.poisson import Poisson
from naivete.families.shrunk import Shrunk
from naivete.families.words import Words

_ALL = (
    Bernoulli,
    Categorical,
    Gaussian,
    Histogram,
    Joint,
    Multinomial,
    Pair,
    Poisson,
    Shrunk,
    Words,
)
FAMILIES: dict[str, type[Block]] = {block.family: block for block in _ALL}
