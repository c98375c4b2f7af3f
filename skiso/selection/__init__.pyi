from ._auto_corrector import AutoCorrector as AutoCorrector
from ._compare import compare as compare
from ._comparison import Comparison as Comparison
