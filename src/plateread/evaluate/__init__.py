"""Measuring the accuracy and speed of pipelines on a labelled directory."""

from plateread.evaluate.metrics import Scores
from plateread.evaluate.runner import Benchmark, benchmark
from plateread.io.labels import Dataset, Label, iter_labelled_crops, load_dataset

__all__ = ["Benchmark", "Dataset", "Label", "Scores", "benchmark", "iter_labelled_crops", "load_dataset"]
