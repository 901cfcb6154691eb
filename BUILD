load("@rules_python//python:defs.bzl", "py_binary", "py_library", "py_test")

package(default_visibility = ["//visibility:public"])

py_library(
    name = "base",
    srcs = glob(
        ["pixrec/*.py"],
        exclude = [
            "pixrec/__main__.py",
            "pixrec/conversion.py",
        ],
    ),
    data = ["pixrec/py.typed"],
    imports = ["."],
    deps = ["@pypi//msgspec"],
)

py_library(
    name = "records",
    srcs = glob(["pixrec/records/**/*.py"]),
    deps = [
        ":base",
        "@pypi//fsspec",
        "@pypi//google_crc32c",
        "@pypi//isal",
        "@pypi//protobuf",
    ],
)

py_library(
    name = "codecs",
    srcs = glob(["pixrec/codecs/**/*.py"]),
    deps = [
        ":base",
        "@pypi//isal",
        "@pypi//numpy",
        "@pypi//opencv_python_headless",
        "@pypi//pillow",
        "@pypi//simplejpeg",
        "@pypi//trimesh",
    ],
)

py_library(
    name = "values",
    srcs = glob(["pixrec/values/**/*.py"]),
    deps = [
        ":codecs",
        ":records",
        "@pypi//numpy",
        "@pypi//pillow",
    ],
)

py_library(
    name = "transforms",
    srcs = glob(["pixrec/transforms/**/*.py"]),
    deps = [
        ":values",
        "@pypi//msgspec",
        "@pypi//numpy",
        "@pypi//pyyaml",
    ],
)

py_library(
    name = "features",
    srcs = glob(["pixrec/features/**/*.py"]),
    deps = [
        ":values",
        "@pypi//msgspec",
        "@pypi//numpy",
    ],
)

py_library(
    name = "builders",
    srcs = glob(["pixrec/builders/**/*.py"]),
    deps = [
        ":features",
        "@pypi//numpy",
    ],
)

py_library(
    name = "formats",
    srcs = glob(["pixrec/formats/**/*.py"]),
    deps = [
        ":features",
        "@pypi//msgspec",
        "@pypi//numpy",
        "@pypi//pillow",
        "@pypi//protobuf",
        "@pypi//pyyaml",
    ],
)

py_library(
    name = "datasets",
    srcs = glob(["pixrec/datasets/**/*.py"]),
    deps = [
        ":formats",
        ":transforms",
        "@pypi//cloudpickle",
        "@pypi//google_crc32c",
        "@pypi//loky",
        "@pypi//msgspec",
        "@pypi//numpy",
    ],
)

py_library(
    name = "reports",
    srcs = glob(["pixrec/reports/**/*.py"]),
    data = glob(["pixrec/reports/report.*"]),
    deps = [
        ":datasets",
        "@pypi//google_crc32c",
        "@pypi//msgspec",
        "@pypi//numpy",
        "@pypi//pillow",
        "@pypi//pycocotools",
    ],
)

py_library(
    name = "tfdata",
    srcs = glob(["pixrec/tfdata/**/*.py"]),
    deps = [
        ":datasets",
        "@pypi//tensorflow",
    ],
)

py_library(
    name = "beam_jobs",
    srcs = glob(["pixrec/beam_jobs/**/*.py"]),
    deps = [
        ":builders",
        ":datasets",
        "@pypi//apache_beam",
        "@pypi//cloudpickle",
        "@pypi//msgspec",
    ],
)

py_library(
    name = "conversion",
    srcs = ["pixrec/conversion.py"],
    deps = [
        ":beam_jobs",
        ":datasets",
        "@pypi//tqdm",
    ],
)

py_library(
    name = "cli",
    srcs = glob(["pixrec/cli/**/*.py"]),
    deps = [
        ":conversion",
        ":reports",
        "@pypi//absl_py",
    ],
)

# Everything that needs no TensorFlow. Add :tfdata for the input pipelines.
py_library(
    name = "lib",
    deps = [
        ":conversion",
        ":reports",
    ],
)

# Not named "pixrec", which is the package's folder.
py_binary(
    name = "pixrec_main",
    srcs = ["pixrec/__main__.py"],
    legacy_create_init = False,
    main = "pixrec/__main__.py",
    deps = [":cli"],
)

py_library(
    name = "tests_lib",
    testonly = True,
    srcs = glob(["tests/**/*.py"]) + ["pixrec/__main__.py"],
    data = ["pyproject.toml"] + glob([
        "docs/**",
        "examples/**",
        "tests/datasets/format_v1/**",
    ]),
    deps = [
        ":cli",
        ":tfdata",
        "@pypi//hypothesis",
        "@pypi//psutil",
        "@pypi//pytest",
    ],
)

# The slow tests start servers, clusters and browsers, so they are left to plain pytest.
[
    py_test(
        name = name + "_test",
        srcs = ["tests/bazel_main.py"],
        args = [
            "tests/" + name,
            "-m",
            "'not slow'",
        ],
        legacy_create_init = False,
        main = "tests/bazel_main.py",
        deps = [":tests_lib"],
    )
    for name in [
        "beam_jobs",
        "builders",
        "cli",
        "codecs",
        "datasets",
        "features",
        "formats",
        "records",
        "reports",
        "tfdata",
        "transforms",
        "values",
    ]
]
