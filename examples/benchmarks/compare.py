"""Our defaults against other models' defaults, on one thread: error, time and size."""

import pickle
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from protocol import by_table, mean_ratios, measure, parser, ratios, read_tables, show, timed
from sklearn import ensemble
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from tqdm import tqdm

QUIET = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
# Each entry holds a regressor and a classifier.
PEERS = {
    "catboost": lambda: (CatBoostRegressor(**QUIET), CatBoostClassifier(**QUIET)),
    "hgb": lambda: (
        ensemble.HistGradientBoostingRegressor(random_state=0),
        ensemble.HistGradientBoostingClassifier(random_state=0),
    ),
    "forest": lambda: (
        ensemble.RandomForestRegressor(random_state=0),
        ensemble.RandomForestClassifier(random_state=0),
    ),
    "mlp": lambda: (
        TransformedTargetRegressor(
            make_pipeline(StandardScaler(), MLPRegressor(random_state=0)),
            transformer=StandardScaler(),
        ),
        make_pipeline(StandardScaler(), MLPClassifier(random_state=0)),
    ),
}
BASIC_PEERS = ["hgb", "forest", "mlp", "svm"]


def run(table, split, name):
    model = table.ours() if name == "coevo" else PEERS[name]()[table.classifies]
    figures, rows = measure(model, table, split), split[1]
    return figures | {
        "model": name,
        "predict": min(timed(model.predict, rows) for _ in range(3)),
        "one_row": np.median([timed(model.predict, rows[:1]) for _ in range(15)]),
        "size": len(pickle.dumps(model)),
        "neurons": len(model.network_.centers) if name == "coevo" else np.nan,
    }


def report(runs):
    errors = by_table(runs, "error")
    table = errors.droplevel("task")
    table.insert(0, "neurons", by_table(runs, "neurons")["coevo"].droplevel("task").astype(int))
    show("Test error", table.astype({"neurons": object}))

    figures = ["error", "log_loss", "fit", "predict", "one_row", "size"]
    summary = {f: 1 / mean_ratios(runs, f, "coevo") for f in figures if f in runs}
    summary = pd.concat(summary, axis=1).drop("coevo")
    for task in runs["task"].unique():
        show(f"Ours / peer, {task}", summary.xs(task, axis=1, level=1).dropna(axis=1, how="all"), 2)

    behind = (1 / ratios(runs, "error", "coevo")).drop(columns="coevo").droplevel("task")
    lost = pd.DataFrame({"best peer": behind.idxmax(axis=1), "ours / peer": behind.max(axis=1)})
    show("Where we lose", lost[lost["ours / peer"] > 1].sort_values("ours / peer")[::-1], 2)
    basic = behind.filter(BASIC_PEERS)
    if basic.size:
        worst = basic.max(axis=1)
        print(f"\nWorst against the best of {list(basic)}: {worst.max():.2f} ({worst.idxmax()})")


def draw(runs, path):
    errors, times = (ratios(runs, figure, "catboost") for figure in ("error", "fit"))
    mean_errors, mean_times = (mean_ratios(runs, figure, "catboost") for figure in ("error", "fit"))
    figure, axes = plt.subplots(1, mean_errors.shape[1], figsize=(11, 4.2), squeeze=False)
    for ax, task in zip(axes[0], mean_errors, strict=True):
        ours = pd.DataFrame({"time": times["coevo"][task], "error": errors["coevo"][task]})
        ax.scatter("time", "error", data=ours, s=14, alpha=0.5, label="coevo, single tables")
        for name, point in ours[ours["error"] > 1].iterrows():
            ax.annotate(name, point, (4, 2), textcoords="offset points", size=7, parse_math=False)
        for model in mean_times.index:
            point = mean_times.at[model, task], mean_errors.at[model, task]
            ax.scatter(*point, s=70, color="C0" if model == "coevo" else "0.3")
            ax.annotate(model, point, (7, -3), textcoords="offset points", weight="bold")
        ax.axhline(1, color="0.85", zorder=0)
        ax.set(title=task, xscale="log", xlabel="fit time / CatBoost's")
        ax.set_ylabel("test error / CatBoost's")
        ax.margins(x=0.15)
    axes[0, 0].legend(loc="lower left")
    figure.tight_layout()
    figure.savefig(path, dpi=110)


def main():
    options = parser(__doc__)
    options.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    options.add_argument(
        "--stored", type=Path, help="a CSV of further peers' errors: model,task,data,error,log_loss"
    )
    options.add_argument("--plot", type=Path, help="where to save error against fit time")
    arguments = options.parse_args()
    if arguments.plot and "catboost" not in arguments.peers:
        options.error("--plot needs catboost among the peers")
    jobs = [
        (table, split, name)
        for table in read_tables(arguments)
        for split in table.splits()
        for name in ["coevo", *arguments.peers]
    ]
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        runs = pd.DataFrame([run(*job) for job in tqdm(jobs, disable=None)])
    if arguments.stored:
        stored = pd.read_csv(arguments.stored)
        further = stored["data"].isin(runs["data"]) & ~stored["model"].isin(runs["model"])
        runs = pd.concat([runs, stored[further]])
    report(runs)
    if arguments.plot:
        draw(runs, arguments.plot)


if __name__ == "__main__":
    main()
