"""Our settings against other models' defaults, on one thread: error, time and size.

The thorough setting runs on each table's first split only, and is put on the others' scale by
its ratio to the default on that split.
"""

import pickle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from protocol import (
    OFFSET,
    add_stored,
    by_table,
    make_peer,
    mean_ratios,
    measure,
    parser,
    ratios,
    read_tables,
    show,
    timed,
)
from threadpoolctl import threadpool_limits
from tqdm import tqdm

SETTINGS = {
    "default": {},
    "quick": {"n_islands": 1},
    "thorough": {"n_islands": 8, "n_generations": 30},
}
PEERS = ("catboost", "hgb", "lightgbm")


def run(table, number, split, name):
    model = table.ours(**SETTINGS[name]) if name in SETTINGS else make_peer(name, table)
    figures, rows = measure(model, table, split), split[1]
    return figures | {
        "model": name,
        "split": number,
        "predict": min(timed(model.predict, rows) for _ in range(2)),
        "one_row": np.median([timed(model.predict, rows[:1]) for _ in range(9)]),
        "size": len(pickle.dumps(model)),
        "neurons": len(model.network_.centers) if name in SETTINGS else np.nan,
    }


def scale_thorough(runs):
    """Replace the thorough runs by the default's means times their ratios on the first split."""
    is_thorough, first = runs["model"] == "thorough", runs[runs["split"] == 0]
    scaled = {}
    for figure, offset in (("error", OFFSET), ("fit", 0)):
        factors = ratios(first, figure, "default")["thorough"]
        scaled[figure] = (by_table(runs, figure)["default"] + offset) * factors - offset
    thorough = pd.DataFrame(scaled).reset_index().assign(model="thorough")
    return pd.concat([runs[~is_thorough], thorough])


def report(runs):
    errors = by_table(runs, "error").droplevel("task")
    peers = errors.drop(columns=list(SETTINGS), errors="ignore")
    errors.insert(0, "neurons", by_table(runs, "neurons")["default"].droplevel("task").astype(int))
    errors["default / best peer"] = (errors["default"] + OFFSET) / (peers.min(axis=1) + OFFSET)
    show("Test error", errors.astype({"neurons": object}))

    figures = ["error", "log_loss", "fit", "predict", "one_row", "size"]
    summary = {f: 1 / mean_ratios(runs, f, "default") for f in figures if f in runs}
    summary = pd.concat(summary, axis=1).drop("default")
    for task in runs["task"].unique():
        own = summary.xs(task, axis=1, level=1).dropna(axis=1, how="all")
        show(f"The default / each other, {task}", own)


def draw(runs, path):
    errors, times = (mean_ratios(runs, figure, "catboost") for figure in ("error", "fit"))
    figure, axes = plt.subplots(1, errors.shape[1], figsize=(10, 3.8), squeeze=False)
    for ax, task in zip(axes[0], errors, strict=True):
        ours = times[task][times.index.isin(SETTINGS)].sort_values()
        ax.plot(ours, errors[task][ours.index], color="C0", zorder=1)
        for model in times.index:
            point = times.at[model, task], errors.at[model, task]
            ax.scatter(*point, s=60, color="C0" if model in SETTINGS else "0.3")
            ax.annotate(model, point, (6, 5), textcoords="offset points")
        ax.axhline(1, color="0.85", zorder=0)
        ax.set(title=task, xscale="log", xlabel="fit time / CatBoost's")
        ax.set_ylabel("test error / CatBoost's")
        ax.margins(x=0.2, y=0.12)
    figure.tight_layout()
    figure.savefig(path, dpi=110)


def main():
    options = parser(__doc__)
    everything = [*SETTINGS, *PEERS]
    options.add_argument("--against", nargs="+", choices=everything[1:], default=PEERS[:2])
    options.add_argument("--plot", type=Path, help="where to save error against fit time")
    arguments = options.parse_args()
    if arguments.plot and "catboost" not in arguments.against:
        options.error("--plot needs catboost in --against")
    jobs = [
        (table, number, split, name)
        for table in read_tables(arguments)
        for number, split in enumerate(table.splits(arguments.splits))
        for name in ["default", *arguments.against]
        if name != "thorough" or not number
    ]
    with threadpool_limits(1):
        runs = pd.DataFrame([run(*job) for job in tqdm(jobs, disable=None)])
    if "thorough" in arguments.against:
        runs = scale_thorough(runs)
    runs = add_stored(runs, arguments.stored)
    report(runs)
    if arguments.plot:
        draw(runs, arguments.plot)


if __name__ == "__main__":
    main()
