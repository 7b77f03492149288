"""Alignment of time series in C: DTW, LCSS and the global alignment kernel."""

from barwise_native.inputs import AlignmentError
from barwise_native.library import instruction_sets, use_instruction_set
from barwise_native.measures import dtw, dtw_matrix, dtw_path, gak, gak_matrix, lcss, lcss_matrix

__all__ = [
    "AlignmentError",
    "dtw",
    "dtw_matrix",
    "dtw_path",
    "gak",
    "gak_matrix",
    "instruction_sets",
    "lcss",
    "lcss_matrix",
    "use_instruction_set",
]
