import os
import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from command_runner import customers, run
from PIL import Image

from medoidal.report._plots import colour

MARKUP = '<img src=x onerror="alert(1)">'


def report(folder, rows, *options):
    rows.write_parquet(folder / "rows.parquet")
    run("cluster", folder / "rows.parquet", "--report", folder / "report.html", *options)
    return (folder / "report.html").read_text("utf-8")


def test_the_page_stands_alone_and_has_every_part(tmp_path):
    page = report(tmp_path, customers())
    assert len(re.findall(r'<section class="panel card"', page)) == 3
    assert page.count('<img src="data:') == 3
    assert not re.search(r'(src|href)="(?!data:|#)|<script|url\(', page)
    assert "plan: <b>Basic</b>" in page
    assert page.count("Outliers, with") == 3
    assert report(tmp_path, customers()) == page


def test_users_text_is_escaped(tmp_path):
    marked = {name: pl.lit(MARKUP) + pl.col(name) for name in ("name", "plan")}
    page = report(tmp_path, customers().with_columns(**marked).rename({"age": MARKUP}), "-k", 3)
    assert "<img src=x" not in page
    assert "&lt;img src=x" in page


def test_ignored_and_private_columns_stay_out_of_the_page(tmp_path):
    rows = customers().select(pl.format("{}@example.com", "id").alias("email"), pl.all())
    page = report(tmp_path, rows, "-k", 3, "--ignore", "name")
    assert "Zoë" not in page
    assert "@example.com" not in page
    assert str(tmp_path) not in page


def test_one_cluster_has_no_silhouette(tmp_path):
    assert report(tmp_path, customers(), "-k", 1).count('<img src="data:') == 1


def test_many_rows_and_clusters_fit_in_5_megabytes(tmp_path):
    rows = pl.DataFrame(np.random.default_rng(0).normal(size=(30_000, 8)))
    page = report(tmp_path, rows, "-k", 110, "--effort", "fast")
    assert len(page.encode()) < 5e6
    assert "And 10 smaller clusters" in page


def test_a_browser_draws_the_map_in_each_clusters_colour(tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("Chromium is not installed")
    report(tmp_path, customers(), "-k", 3)
    switches = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"]
    switches += ["disable-background-networking", "disable-component-update"]
    switches += ["window-size=1200,1000"]
    switches += [f"user-data-dir={tmp_path / 'profile'}", f"screenshot={tmp_path / 'page.png'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        switches.append("no-sandbox")
    command = [browser, *(f"--{each}" for each in switches), (tmp_path / "report.html").as_uri()]
    subprocess.run(command, capture_output=True, check=True, timeout=60)
    with Image.open(tmp_path / "page.png") as image:
        on_map = image.convert("RGB").crop((70, 400, 680, 800)).getcolors(2**24)
    common = {f"#{bytes(pixel).hex()}" for count, pixel in on_map if count > 50}
    assert common >= {colour(0), colour(1), colour(2)}
