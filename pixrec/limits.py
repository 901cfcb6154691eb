"""The sizes past which input is refused."""

# TensorFlow decodes no image of 2**29 bytes or more, which is 179 million RGB pixels.
MAX_PIXELS = 175_000_000
# libpng's own default limit, which TensorFlow keeps.
MAX_SIDE = 1_000_000
# Protocol buffers end at 2 GiB; half of that leaves room for the copies that parsing makes.
MAX_EXAMPLE_BYTES = 1 << 30
# Shard names have five digits.
MAX_SHARDS = 99_999
# Dataset descriptions hold a few thousand class names at most, and YAML is slow to parse.
MAX_YAML_BYTES = 2 << 20
# In XML and YAML. Annotations go about six levels deep.
MAX_NESTING = 64
# Label maps are written with 16 bits at most.
MAX_MASK_CLASS = 65_535
# Each takes some 100 bytes while a polygon is drawn. A tree's outline on a 100-megapixel photo has about a million.
MAX_OUTLINE_CROSSINGS = 20_000_000
# Whole-body and face models have a few hundred.
MAX_KEYPOINTS = 2_000
