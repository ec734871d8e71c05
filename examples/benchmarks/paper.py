"""Regenerate Tables 2 and 3 and Figure 2 of Khare, Yao and Sendhoff (2004), and test its claims.

Prints Markdown. A cell is the mean ± standard deviation over the seeds 0, 1, ..., followed by the
paper's mean in brackets. On the heart data each seed also has its own stratified split.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from paper_claims import claims
from paper_runs import FEATURED, STRATEGIES, Results, heart_cells, mackey_glass_cells
from sklearn.base import clone

from sklearn_coevo.datasets import fetch_heart
from sklearn_coevo.plot import HistoryDisplay


def by_strategy(mode, *rows):
    return {(mode, label): row for label, row in zip(STRATEGIES, rows, strict=True)}


# The paper's means, in the order of COLUMNS.
PUBLISHED = {
    "heart": {
        (None, "SANE"): (73.89, None, 80.19),
        **by_strategy(
            "none",
            (84.24, None, 80.07),
            (73.68, None, 75.22),
            (82.52, None, 78.89),
            (83.93, None, 79.58),
            (85.10, None, 80.97),
        ),
        **by_strategy(
            "baldwinian",
            (90.62, 91.59, 82.99),
            (89.95, 91.69, 82.55),
            (89.98, 91.14, 83.48),
            (89.93, 91.84, 82.99),
            (90.49, 91.69, 82.21),
        ),
        **by_strategy(
            "lamarckian",
            (89.68, 89.95, 82.45),
            (88.58, 88.47, 83.87),
            (89.80, 90.50, 82.84),
            (89.23, 90.40, 82.75),
            (89.16, 90.05, 82.89),
        ),
    },
    "step 0.1": {
        (None, "ensemble, 100 epochs"): (0.0358, 0.1106),
        **by_strategy(
            "baldwinian",
            (0.0296, 0.0995),
            (0.0299, 0.1021),
            (0.0303, 0.1032),
            (0.0301, 0.1013),
            (0.0298, 0.1043),
        ),
    },
}
PUBLISHED["step 1"] = PUBLISHED["step 0.1"]
TITLES = {
    "heart": "Table 2: heart disease, percent correct",
    "step 0.1": "Table 3: Mackey-Glass, normalised RMS error on the test rows",
    "step 1": "The same on the series with integration step 1",
}
COLUMNS = {"heart": ("training", "validation", "test")}
COLUMNS["step 0.1"] = COLUMNS["step 1"] = ("6 steps", "84 steps")


def print_table(title, header, rows):
    print(f"\n## {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|")


def score_rows(results, problem):
    columns, digits = COLUMNS[problem], 1 if problem == "heart" else 4
    for mode, label in results.cells(problem):
        row = [mode or "baseline", label, str(len(results.models(problem, mode, label)))]
        published = PUBLISHED[problem].get((mode, label), [None] * len(columns))
        for column, theirs in zip(columns, published, strict=True):
            if column == "validation" and mode in (None, "none"):
                row.append("")
                continue
            ours = results.scores(problem, mode, label, on=column)
            beside = "" if theirs is None else f" ({theirs:.{max(2, digits)}f})"
            row.append(f"{ours.mean():.{digits}f} ± {ours.std(ddof=1):.{digits}f}{beside}")
        yield row


def shortened(cell):
    """Return the cell with a twentieth of its generations, or of the ensemble's epochs."""
    params = cell.model.get_params()
    name = next((name for name in ("n_generations", "n_epochs") if name in params), None)
    if name is None:
        return cell
    return replace(cell, model=clone(cell.model).set_params(**{name: params[name] // 20}))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("heart", nargs="?", help="the Statlog Heart file (default: from OpenML)")
    parser.add_argument(
        "--quick", action="store_true", help="a smoke test: 3 seeds, and runs a twentieth as long"
    )
    parser.add_argument("--jobs", type=int, default=-1, help="processes (default: one a core)")
    parser.add_argument(
        "--cache",
        help="a folder that keeps the fitted models, so that a run can resume; "
        "empty it after changing the library",
    )
    parser.add_argument("--figure", type=Path, default="figure2.png", help="where to save Figure 2")
    args = parser.parse_args()
    if not args.figure.parent.is_dir():
        parser.error(f"--figure: there is no folder {args.figure.parent}")
    try:
        heart = fetch_heart(args.heart, return_X_y=True)
    except (OSError, ValueError) as error:
        parser.error(str(error))

    # A Mackey-Glass run takes ten times as long as a heart run.
    cells = heart_cells(3 if args.quick else 30) + mackey_glass_cells(3 if args.quick else 10)
    if args.quick:
        cells = [shortened(cell) for cell in cells]
        print("Quick mode: these runs are too short and too few to compare with the paper.")
    results = Results(cells, heart, args.jobs, args.cache)

    for problem, title in TITLES.items():
        header = ("Learning", "Credit or model", "Seeds", *map(str.capitalize, COLUMNS[problem]))
        print_table(title, header, score_rows(results, problem))
    print_table("The paper's claims", ("Claim", "Measure", "Result", "Holds"), claims(results))

    display = HistoryDisplay.from_estimator(results.models("heart", "baldwinian", FEATURED)[0])
    display.figure_.savefig(args.figure, dpi=110)
    print(f"\nFigure 2 (seed 0) is in {args.figure}.")


if __name__ == "__main__":
    main()
