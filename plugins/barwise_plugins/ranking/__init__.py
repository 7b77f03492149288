"""`Ranker`: from features to a portfolio of the best and the worst symbols."""

from barwise_plugins.ranking.ranker import Ranker

__all__ = ["Ranker"]
