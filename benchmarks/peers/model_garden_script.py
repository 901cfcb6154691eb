"""Model Garden's COCO script, with its time after imports printed."""

import time

from absl import app
from official.vision.data import create_coco_tf_record


def main(arguments: list[str]) -> None:
    started = time.perf_counter()
    create_coco_tf_record.main(arguments)
    print(f"seconds={time.perf_counter() - started}")


if __name__ == "__main__":
    app.run(main)
