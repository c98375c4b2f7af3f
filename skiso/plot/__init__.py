"""Displays in scikit-learn's convention. They need the ``plot`` extra."""

from skiso.plot._budgets import BudgetDisplay
from skiso.plot._comparison import ComparisonDisplay
from skiso.plot._correlation import CorrelationDisplay
from skiso.plot._cosines import CosineDistributionDisplay
from skiso.plot._matches import MatchDisplay
from skiso.plot._mean_vector import MeanVectorDisplay
from skiso.plot._projection import ProjectionDisplay
from skiso.plot._quality import IsotropyQualityDisplay
from skiso.plot._report import html_report
from skiso.plot._spectrum import SpectrumDisplay

__all__ = [
    "BudgetDisplay",
    "ComparisonDisplay",
    "CorrelationDisplay",
    "CosineDistributionDisplay",
    "IsotropyQualityDisplay",
    "MatchDisplay",
    "MeanVectorDisplay",
    "ProjectionDisplay",
    "SpectrumDisplay",
    "html_report",
]
