"""`python -m benchmarks.chart RESULTS.json CHART.svg`: draw what `--benchmark-json` saved."""

import json
from pathlib import Path
from statistics import geometric_mean

import typer
from matplotlib import pyplot


def main(results: Path, chart: Path, target: str = "gfx900") -> None:
    workloads = json.loads(results.read_text())["fastgcn"]["workloads"]
    ratios = {name: times["jit"][target] / min(times["native"].values()) for name, times in workloads.items()}
    names = sorted(ratios, key=ratios.__getitem__, reverse=True)
    mean = geometric_mean(ratios.values())

    pyplot.rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(7, 0.25 * len(names) + 1), layout="constrained")
    bars = axes.barh(names, [ratios[name] - 1 for name in names], left=1, color="#3b6ea5")
    axes.bar_label(bars, [f"{ratios[name]:.2f}" for name in names], padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.axvline(mean, color="#b5542d", linestyle="--", label=f"geometric mean, {mean:.2f}")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlim=(min(ratios.values()) / 1.5, max(ratios.values()) * 1.5), ymargin=0.02)
    axes.set_xlabel(f"Time of emulated {target} code over native time (less is faster)")
    axes.legend(loc="upper right", frameon=False)
    figure.savefig(chart, metadata={"Date": None})


if __name__ == "__main__":
    typer.run(main)
