"""Ways to see and trust written records, pixrec's or anyone's. None needs TensorFlow."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pixrec.reports.coco_export import export
    from pixrec.reports.contact_sheet import preview
    from pixrec.reports.drawing import draw, to_png
    from pixrec.reports.inspection import inspect
    from pixrec.reports.reporting import report
    from pixrec.reports.verification import verify

__all__ = ["draw", "export", "inspect", "preview", "report", "to_png", "verify"]

# Imported on first use, so that only drawing waits for Pillow.
_HOMES = {
    "draw": "drawing",
    "export": "coco_export",
    "inspect": "inspection",
    "preview": "contact_sheet",
    "report": "reporting",
    "to_png": "drawing",
    "verify": "verification",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pixrec.reports' has no attribute {name!r}")
    return getattr(importlib.import_module(f"pixrec.reports.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
