"""`python -m benchmarks.chart CHART.svg RESULTS.json...`: draw what `--benchmark-json` saved.

Each file of results gets a panel, with the file's name as its title.
"""

import json
from pathlib import Path
from statistics import geometric_mean

import typer
from matplotlib import pyplot
from matplotlib.axes import Axes


def _ratios(results: Path, target: str) -> dict[str, float]:
    workloads = json.loads(results.read_text())["fastgcn"]["workloads"]
    return {
        name: times["jit"][target] / min(times["native"].values())
        for name, times in workloads.items()
        if target in times["jit"] and times["native"]
    }


def _draw(axes: Axes, title: str, ratios: dict[str, float]) -> None:
    names = sorted(ratios, key=ratios.__getitem__, reverse=True)
    mean = geometric_mean(ratios.values())
    bars = axes.barh(names, [ratios[name] - 1 for name in names], left=1, color="#3b6ea5")
    axes.bar_label(bars, [f"{ratios[name]:.2f}" for name in names], padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.axvline(mean, color="#b5542d", linestyle="--")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(x=0.2, y=0.01)
    axes.set_title(f"{title}: geometric mean {mean:.2f}", parse_math=False)


def main(chart: Path, results: list[Path], target: str = "gfx900") -> None:
    runs = [_ratios(path, target) for path in results]
    pyplot.rcParams["svg.fonttype"] = "none"
    pyplot.rcParams["font.size"] = 8
    size = 4.5 * len(runs), 0.16 * max(map(len, runs)) + 1
    figure, panels = pyplot.subplots(
        ncols=len(runs), sharex=True, squeeze=False, figsize=size, layout="constrained"
    )
    for axes, path, ratios in zip(panels.flat, results, runs, strict=True):
        _draw(axes, path.stem, ratios)
    figure.supxlabel(f"Time of emulated {target} code over native time (less is faster)")
    figure.savefig(chart, metadata={"Date": None})


if __name__ == "__main__":
    typer.run(main)
