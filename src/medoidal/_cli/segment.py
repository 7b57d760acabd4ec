"""`medoidal segment`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from medoidal._cli.terminal import (
    console_for_summary,
    plain_table,
    print_json,
    print_notes,
    print_table,
    stage,
)
from medoidal._pipeline.method import MethodOptions, numbers_by_size, warnings_into
from medoidal._runtime.arrays import Array
from medoidal._selection.choose_k.frame_means import frame_means
from medoidal._tables.io.atomic import check_outputs, staged
from medoidal._tables.io.images import image_format, read_image, write_image
from medoidal._tables.phrases import counted, share_text, shortened

_MOST_SEGMENTS = 4096  # More colours than this are a copy of the image, and no regions.
_SHIFTS = np.array([16, 8, 0], np.uint32)


def segment_file(
    path: Path,
    output: Path,
    method: MethodOptions,
    frame: int | None,
    tolerance: float | None,
    as_json: bool,
) -> None:
    """Write an image in which each pixel has its cluster's colour."""
    if method.k is not None and (frame, tolerance) != (None, None):
        raise ValueError("--frame and --tolerance are for choosing k. Leave them out, or -k.")
    image_format(output)
    check_outputs([output], [path])
    with stage("Reading"):
        image, opacity = read_image(path)
        # Each distinct colour is clustered once, weighted by its number of pixels.
        codes = _packed(image)
        distinct, counts = np.unique(
            codes if opacity is None else codes[opacity > 0], return_counts=True
        )
    if not len(distinct):
        raise ValueError(f"Every pixel of {path} is transparent.")
    colours = (distinct[:, None] >> _SHIFTS & 255).astype(np.float32)

    notes, starts = [], None
    if method.k is None:
        starts = frame_means(image, frame, tolerance)
        notes.append(f"The frame means give k = {len(starts)} (-k, --frame, --tolerance).")
    k = method.k or len(starts)  # type: ignore[arg-type]
    if k > _MOST_SEGMENTS:
        raise ValueError(f"That makes {k:,} segments, and the limit is {_MOST_SEGMENTS:,}.")
    if k > len(colours):
        notes.append(f"The image has only {counted(len(colours), 'colour')}.")
        k, starts = len(colours), None
    method = replace(method, k=k)
    estimator = method.estimator("euclidean", {})
    if starts is not None and method.method == "kmeans":
        estimator.set_params(init=starts)
    with warnings_into(notes):
        weights = counts.astype(np.float64)
        estimator, _ = method.fit(estimator, colours, len(colours), sample_weight=weights)

    own = estimator.predict(colours)
    numbers = numbers_by_size(own, np.bincount(own, counts, k))
    centres = estimator.means_ if hasattr(estimator, "means_") else estimator.cluster_centers_
    palette = centres[numbers.argsort()].round().clip(0, 255).astype(np.uint8)
    label_of = np.zeros(2**24, np.uint16)
    label_of[distinct] = numbers[own]
    with stage("Writing"), staged() as draft_for:
        write_image(draft_for(output), label_of[codes], palette, opacity)
    sizes = np.bincount(numbers[own], counts).astype(int).tolist()
    _print_summary(output, palette, sizes, notes, as_json)


def _packed(image: Array) -> Array:
    """Each pixel's colour as one number."""
    codes = image[..., 0].astype(np.uint32)
    for channel in (1, 2):
        codes <<= 8
        codes |= image[..., channel]
    return codes


def _print_summary(
    output: Path, palette: Array, sizes: list[int], notes: list[str], as_json: bool
) -> None:
    console = console_for_summary(stdout_is_taken=False)
    names = [f"#{colour.tobytes().hex()}" for colour in palette]
    if as_json:
        clusters = [{"cluster": i, "size": n, "colour": names[i]} for i, n in enumerate(sizes)]
        print_json(console, {"k": len(sizes), "notes": notes, "clusters": clusters})
        return
    table = plain_table("cluster", "pixels", "share", "colour", n_numbers=3)
    for number, size in enumerate(sizes):
        table.add_row(str(number), f"{size:,}", share_text(size / sum(sizes)), names[number])
    written = shortened(str(output), 1000)
    console.print(f"Wrote {written}, in {counted(len(sizes), 'colour')}.", soft_wrap=True)
    print_table(console, table)
    print_notes(console, notes)
