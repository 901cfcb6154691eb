"""Lays the report out. Names only ever enter it through `markup.tag`, which escapes them."""

import base64
import hashlib
import importlib.resources
import string
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pixrec.records import storage
from pixrec.reports import charts
from pixrec.reports.canvas import shortened
from pixrec.reports.concerns import Concern
from pixrec.reports.labels import ClassKey
from pixrec.reports.markup import Html, joined, name_of, tag
from pixrec.reports.survey import Survey
from pixrec.reports.thumbnails import Thumbnail, View
from pixrec.terminal import counted, readable_size
from pixrec.version import VERSION

_LOG_EXHIBITS, _LOG_PICTURES = 3, 18
_LONGEST_DETAIL = 240


class Exhibit(NamedTuple):
    views: list[View]
    detail: str


class Section(NamedTuple):
    severity: str
    title: str
    reason: str
    total: int
    exhibits: list[Exhibit]
    listing: Sequence[str] = ()


def sections(found: Survey, names: Mapping[View, str]) -> list[Section]:
    """The findings, gravest first, and then the conversion's own log."""
    listed = []
    for concern in Concern:
        examples = found.whole.examples.get(concern, [])
        exhibits = [
            Exhibit([View(at, each.feature, each.rows) for at in each.places], each.detail) for each in examples
        ]
        listing = [
            " = ".join(f"{at.split}: {name_of(names[View(at)])}" for at in each.places)
            for each in found.copies.get(concern, ())
        ]
        if count := found.whole.flagged[concern]:
            listed.append(Section(concern.severity, concern.title, concern.reason, count, exhibits, listing))
    for number, (split, tally) in enumerate(found.log):
        places = found.splits[split].named_places if number < _LOG_PICTURES // _LOG_EXHIBITS else {}
        exhibits = [
            Exhibit([View(places[each.item])], each.detail)
            if each.item in places
            else Exhibit([], f"{name_of(each.item)}: {each.detail}")
            for each in tally.listed[:_LOG_EXHIBITS]
        ]
        reason = f"{tally.action.capitalize()} when {split} was converted."
        listed.append(Section("log", tally.kind[:1].upper() + tally.kind[1:], reason, tally.count, exhibits))
    return listed


def render(
    found: Survey, findings: Sequence[Section], gallery: Sequence[View], pictures: Mapping[View, Thumbnail]
) -> str:
    template, style, script = (
        importlib.resources.files("pixrec.reports").joinpath(f"report.{ending}").read_text("utf-8")
        for ending in ("html", "css", "js")
    )
    contents = {
        "Findings": joined(*(_finding(found, each, pictures, each is findings[0]) for each in findings))
        or _all_clear(),
        "Classes": charts.class_balance(found),
        "Sizes": charts.distributions(found),
        "Gallery": _gallery(found, [view for view in gallery if pictures[view].jpeg], pictures),
    }
    contents = {title: content for title, content in contents.items() if content}
    return string.Template(template).substitute(
        # The folder's name alone: a report gets passed around, and a whole path says too much.
        title=joined(name_of(storage.base_name(found.datasets[0].path))),
        version=VERSION,
        links=joined(*(tag("a", title, href=f"#{title.lower()}") for title in contents)),
        figures=_figures(found, findings),
        sections=joined(*(tag("section", tag("h2", name), body, id=name.lower()) for name, body in contents.items())),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _figures(found: Survey, findings: Sequence[Section]) -> Html:
    whole = found.whole
    files = [file for dataset in found.datasets for file in dataset.files]
    objects = sum(count * images for count, images in whole.objects_per_image.items())
    shares = [joined(charts.split_chip(found, name), f" {each.records:,} ") for name, each in found.splits.items()]
    kinds = [each.severity for each in findings if each.severity != "log"]
    figures = [tag("div", tag("b", f"{whole.records:,}"), "records", tag("p", *shares))]
    if whole.objects_per_image:
        mean = objects / whole.objects_per_image.total()
        figures.append(tag("div", tag("b", f"{objects:,}"), "objects", tag("p", f"{mean:.1f} per image")))
    if found.names:
        in_use = {found.names[key] for key in whole.occurrences}
        figures.append(
            tag("div", tag("b", f"{len(in_use):,}"), "classes", tag("p", f"of {len({*found.names.values()}):,} named"))
        )
    size = readable_size(sum(stamp[0] for stamp in storage.stamps(files) if stamp))
    figures.append(tag("div", tag("b", size), tag("p", f"in {counted(len(files), 'shard')}")))
    grave = tag("p.grave", f"{kinds.count('high')} serious") if "high" in kinds else tag("p", "none serious")
    return joined(*figures, tag("div", tag("b", len(kinds)), "kinds of finding", grave))


def _all_clear() -> Html:
    return tag("p.card.clear", "No leaks, duplicates, missing classes or doubtful objects were found.")


def _finding(found: Survey, section: Section, pictures: Mapping[View, Thumbnail], is_first: bool) -> Html:
    exhibits = [
        tag(
            "div.exhibit",
            tag("div", *(_figure(found, view, pictures[view]) for view in exhibit.views)),
            tag("p", shortened(exhibit.detail, _LONGEST_DETAIL)),
        )
        for exhibit in section.exhibits
    ]
    summary = tag(
        "summary", tag("b.count", f"{section.total:,}"), tag("h3", section.title), tag("span", section.reason)
    )
    body = [tag("div.exhibits", *exhibits)]
    if len(section.listing) > 1:
        scope = "All" if len(section.listing) == section.total else f"The first {len(section.listing)}"
        body.append(tag("div.listing", tag("b", f"{scope}, by name"), tag("pre", "\n".join(section.listing))))
    state = {"open": ""} if is_first or section.severity == "high" else {}
    return tag(f"details.finding.{section.severity}", summary, *body, **state)


def _figure(found: Survey, view: View, picture: Thumbnail, **attributes: object) -> Html:
    name, (width, height) = name_of(picture.name), picture.size
    source = f"data:image/jpeg;base64,{base64.b64encode(picture.jpeg).decode()}"
    return tag(
        "figure",
        tag("img", src=source, alt=name, width=width, height=height, tabindex=0) if picture.jpeg else "",
        tag("figcaption", charts.split_chip(found, view.place.split), name, title=f"{name} ({view.place})"),
        style=f"--aspect:{width / height:.3f}",
        **attributes,
    )


def _gallery(found: Survey, views: Sequence[View], pictures: Mapping[View, Thumbnail]) -> Html:
    if not views:
        return Html()

    def named(keys: Sequence[ClassKey]) -> set[str]:
        return {name_of(found.names[key]) for key in keys if key in found.names}

    names = sorted({name for view in views for name in named(pictures[view].classes)}, key=str.casefold)
    numbers, splits = {name: number for number, name in enumerate(names)}, list(found.splits)
    figures = [
        _figure(
            found,
            view,
            pictures[view],
            data_split=splits.index(view.place.split),
            data_classes=" ".join(map(str, sorted(numbers[name] for name in named(pictures[view].classes)))),
        )
        for view in views
    ]
    filters = tag(
        "div.filters",
        _choice("Class", "All classes", names),
        _choice("Split", "All splits", [name_of(split) for split in splits]),
        tag("span", tag("output", len(views), id="shown"), f" of {counted(found.whole.records, 'record')}"),
    )
    return joined(filters, tag("div.gallery", *figures))


def _choice(label: str, everything: str, names: Sequence[str]) -> Html:
    options = [tag("option", name, value=number) for number, name in enumerate(names)]
    return tag("select", tag("option", everything, value=""), *options, id=label.lower(), aria_label=label)
