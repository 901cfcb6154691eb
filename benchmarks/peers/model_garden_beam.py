"""Model Garden's example-building function and then WriteToTFRecord: model_garden_beam.py FOLDER OUTPUT FLAGS..."""

import json
import sys
import time

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions


def build(element: tuple[dict, list[dict]], images: str, categories: dict) -> bytes:
    from official.vision.data import create_coco_tf_record

    image, annotations = element
    example, _ = create_coco_tf_record.create_tf_example(
        image, [images], bbox_annotations=annotations, id_to_name_map=categories, include_masks=True
    )
    return example.SerializeToString()


def main(folder: str, output: str, *flags: str) -> None:
    started = time.perf_counter()
    with open(f"{folder}/instances.json") as file:
        coco = json.load(file)
    by_image = {image["id"]: (image, []) for image in coco["images"]}
    for annotation in coco["annotations"]:
        by_image[annotation["image_id"]][1].append(annotation)
    categories = {category["id"]: category["name"] for category in coco["categories"]}
    with beam.Pipeline(options=PipelineOptions(list(flags))) as pipeline:
        _ = (
            pipeline
            | beam.Create(by_image.values())
            | beam.Map(build, f"{folder}/images", categories)
            | beam.io.WriteToTFRecord(f"{output}/train", num_shards=32)
        )
    print(f"seconds={time.perf_counter() - started}")


if __name__ == "__main__":
    main(*sys.argv[1:])
