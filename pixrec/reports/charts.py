"""The report's charts, in plain HTML that needs no script."""

import bisect
import collections
from collections.abc import Mapping, Sequence

from pixrec.reports import colours
from pixrec.reports.census import BOX_SIDES, Census
from pixrec.reports.labels import ClassKey
from pixrec.reports.markup import Html, joined, name_of, tag
from pixrec.reports.survey import Survey
from pixrec.terminal import counted

_IMAGE_SIDES = (0, 64, 128, 256, 384, 512, 768, 1024, 2048, 4096)
_OBJECT_COUNTS = (0, 1, 2, 3, 5, 10, 20, 50, 100)
_MOST_CELLS = 4000
_UNFOLDED_CLASSES = 14
_SPLIT_COLOURS = 5


def split_chip(found: Survey, split: str) -> Html:
    return tag(f"span.chip.{_series(list(found.splits).index(split))}", name_of(split))


def distributions(found: Survey) -> Html:
    whole, splits, cards = found.whole, found.splits, []
    if whole.image_sizes:
        (height, width), count = whole.image_sizes.most_common(1)[0]
        remark = f"{counted(len(whole.image_sizes), 'size')}; {count:,} are {width} wide x {height} high"
        series = {name: _binned(_longer_sides(census), _IMAGE_SIDES) for name, census in splits.items()}
        cards.append(_card("Image size", "longer side in pixels", _histogram(series, _IMAGE_SIDES), remark))
    if whole.objects_per_image:
        total = sum(objects * images for objects, images in whole.objects_per_image.items())
        remark = f"{total / whole.objects_per_image.total():.1f} on average; {max(whole.objects_per_image):,} at most"
        series = {name: _binned(census.objects_per_image, _OBJECT_COUNTS) for name, census in splits.items()}
        cards.append(_card("Objects per image", "", _histogram(series, _OBJECT_COUNTS), remark))
    if whole.box_sides.any():
        small = whole.box_sides[: BOX_SIDES.index(32)].sum() / whole.box_sides.sum()
        series = {name: census.box_sides.tolist() for name, census in splits.items()}
        remark = f"{small:.0%} are under 32 pixels"
        cards.append(_card("Box size", "square root of the area", _histogram(series, BOX_SIDES), remark))
    if whole.box_centres.any():
        most = whole.box_centres.max()
        cells = [tag("i", style=f"opacity:{(count / most) ** 0.7:.2f}") for count in whole.box_centres.ravel().tolist()]
        heat = tag("div.heat", *cells, role="img", aria_label="Where in the image the centres of boxes lie")
        cards.append(_card("Box centres", "across the image", heat, counted(int(whole.box_centres.sum()), "box")))
    return tag("div.cards", *cards) if cards else Html()


def class_balance(found: Survey) -> Html:
    by_feature = collections.defaultdict(list)
    for key in sorted(found.names, key=lambda key: -found.whole.occurrences[key]):
        by_feature[key[0]].append(key)
    room = max(2, _MOST_CELLS // (len(found.splits) + 1) // max(1, len(by_feature)))
    return joined(*(_class_table(found, feature, keys, room) for feature, keys in by_feature.items()))


def _class_table(found: Survey, feature: str, keys: Sequence[ClassKey], room: int) -> Html:
    used = [key for key in keys if found.whole.occurrences[key]]
    shown = used if len(used) <= room else used[: room // 2] + used[-(room // 2) :]
    most = {name: max(census.occurrences[key] for key in keys) for name, census in found.splits.items()}
    rows = []
    for key in shown:
        colour = colours.css(colours.of_class(key[1] if isinstance(key[1], int) else 0))
        cells = [tag("th", tag("i.swatch", style=f"background:{colour}"), name_of(found.names[key]), scope="row")]
        cells.append(tag("td.id", key[1] if isinstance(key[1], int) else ""))
        for number, (name, census) in enumerate(found.splits.items()):
            count = census.occurrences[key]
            bar = tag(f"i.{_series(number)}", style=f"width:{count / (most[name] or 1):.1%}")
            cells.append(
                tag("td.bar" if count or not most[name] else "td.bar.absent", tag("b", f"{count:,}"), tag("span", bar))
            )
        rows.append(tag("tr", *cells))

    heading = tag(
        "tr", tag("th", "Class"), tag("th.id", "Id"), *(tag("th", split_chip(found, s)) for s in found.splits)
    )
    remarks = [f"{len(used) - len(shown):,} classes of middling frequency are not listed."] * (len(shown) < len(used))
    if unused := [name_of(found.names[key]) for key in keys[len(used) :]]:
        remarks.append(f"Never used ({len(unused):,}): {', '.join(unused[:40])}{', ...' * (len(unused) > 40)}")
    is_long = len(rows) > _UNFOLDED_CLASSES
    return tag(
        "div.card.classes",
        tag(
            "h3",
            "Objects per class" if feature.endswith("objects") else "Images per class",
            tag("small", name_of(feature) * (feature != "objects")),
        ),
        tag("div.scroll" if is_long else "div", tag("table", tag("thead", heading), tag("tbody", *rows))),
        tag("p.remark", " ".join([f"{counted(len(used), 'class')} in use.", *remarks])),
    )


def _card(title: str, unit: str, chart: Html, remark: str) -> Html:
    return tag("div.card", tag("h3", title, tag("small", unit)), chart, tag("p.remark", remark))


def _series(number: int) -> str:
    return f"s{number % _SPLIT_COLOURS}"


def _longer_sides(census: Census) -> collections.Counter[int]:
    sides: collections.Counter[int] = collections.Counter()
    for size, count in census.image_sizes.items():
        sides[max(size)] += count
    return sides


def _binned(counts: Mapping[int, int], starts: Sequence[int]) -> list[int]:
    bins = [0] * len(starts)
    for value, count in counts.items():
        bins[bisect.bisect_right(starts, value) - 1] += count
    return bins


def _histogram(series: Mapping[str, Sequence[int]], starts: Sequence[int]) -> Html:
    """Heights are shares of each split, so that a small split can be compared with a large one."""
    shares = {name: [count / (sum(counts) or 1) for count in counts] for name, counts in series.items()}
    highest = max(map(max, shares.values())) or 1
    columns = []
    for position, (start, end) in enumerate(zip(starts, [*starts[1:], None], strict=True)):
        span = f"{start} and more" if end is None else str(start) if end == start + 1 else f"{start} to under {end}"
        bars = [
            tag(
                f"i.{_series(number)}",
                style=f"height:{shares[name][position] / highest:.1%}",
                title=f"{name_of(name)}, {span}: {counts[position]:,} ({shares[name][position]:.1%})",
            )
            for number, (name, counts) in enumerate(series.items())
        ]
        label = f"{start // 1024}k" if start >= 1024 else str(start)
        columns.append(tag("div", tag("span", *bars), tag("b", label + "+" * (end != start + 1))))
    return tag("div.histogram", *columns)
