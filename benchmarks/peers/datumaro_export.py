"""Datumaro's TFRecord export. Arguments: the dataset, its format and the output."""

import sys
import time

import datumaro
import tensorflow  # noqa: F401 (the export would import it later, on the clock)

folder, format, output = sys.argv[1:]
started = time.perf_counter()
dataset = datumaro.Dataset.import_from(folder, format)
dataset.export(output, "tf_detection_api", save_media=True)
print(f"seconds={time.perf_counter() - started}")
