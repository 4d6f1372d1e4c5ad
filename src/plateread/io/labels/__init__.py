"""Readers of labelled image directories: tables, COCO, Pascal VOC, YOLO, OpenALPR and file names."""

from plateread.io.labels.crops import iter_labelled_crops
from plateread.io.labels.dataset import LAYOUTS, Dataset, load_dataset
from plateread.io.labels.entries import Entry, Label
from plateread.io.labels.table import read_label_table

__all__ = ["LAYOUTS", "Dataset", "Entry", "Label", "iter_labelled_crops", "load_dataset", "read_label_table"]
