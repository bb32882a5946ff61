"""Turns results into Markdown."""

import statistics

from .server import NAMES

SATURATED_PERCENT = 98
BASELINE_TITLES = {name: name.capitalize() for name in NAMES} | {"cairn": "Cairn, baseline"}


def rate(ops):
    if ops < 1e3:
        return f"{ops:.1f} /s"
    return f"{ops / 1e6:.2f} M/s" if ops >= 1e6 else f"{ops / 1e3:.1f} k/s"


def _micros(value):
    return f"{value / 1e3:.2f} ms" if value >= 1e3 else f"{value:.0f} us"


FORMATS = {
    "ops": rate,
    "inserts": rate,
    "queries": rate,
    "xapian_queries": rate,
    "times_xapian": "{:.2f}x".format,
    "recall": "{:.3f}".format,
    "effort": "{:.0f}".format,
    "p99_us": _micros,
    "p999_us": _micros,
    "max_us": _micros,
    "seconds": "{:.2f} s".format,
    "times_primary": "{:.2f}x".format,
    "restart_seconds": "{:.2f} s".format,
    "bytes_each": "{:.1f} B".format,
    "reads_each": "{:.2f}".format,
    "times_fresh": "{:.2f}x".format,
    "cpu_ns": "{:.0f} ns".format,
    "times_data": "{:.2f}x".format,
    "times_maxmemory": "{:.2f}x".format,
    "growth": "{:.1%}".format,
    "miss_rate": "{:.2%}".format,
}


def markdown(titles, lines):
    widths = [max(3, *map(len, column)) for column in zip(titles, *lines)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def join(cells):
        padded = [cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(join, (titles, rule, *lines)))


def judged(ratio, target, value=None, show=None):
    """The ratio, target and verdict cells. An absolute target judges `value`, which `show` formats."""
    ratio_cell = "" if ratio is None else f"{ratio:.2f}x"
    if target is None:
        return [ratio_cell, "", ""]
    subject, bound = (value, show(target.bound)) if target.absolute else (ratio, f"{target.bound:g}x")
    verdict = "" if subject is None else "yes" if target.met_by(subject) else "NO"
    return [ratio_cell, f"{'≥' if target.at_least else '≤'} {bound}", verdict]


def _best(row, runs, results):
    """The run with the best figure: the most throughput, or the least of anything else."""
    measured = [run for run in runs if results.median(run, row.figure) is not None]
    choose = max if row.figure in ("ops", "inserts", "queries", "recall") else min
    return choose(measured, key=lambda run: results.median(run, row.figure), default=None)


def _cell(row, runs, results):
    if any(run in results.failures for run in runs):
        return "failed"
    run = _best(row, runs, results)
    if run is None:
        return ""
    parts = [FORMATS[row.figure](results.median(run, row.figure))]
    if row.figure == "ops":
        cpu = results.median(run, "cpu_ns")
        parts += [] if cpu is None else [f"{cpu:.0f} ns"]
        p99 = results.median(run, "p99_us")
        parts += [] if p99 is None else ["p99 " + _micros(p99)]
        if (results.median(run, "busy_percent") or 0) >= SATURATED_PERCENT:
            parts += ["generator saturated"]
    return ", ".join(parts)


def _ratio(row, results):
    if any(run in results.failures for run in row.runs()):
        return None
    own = results.median(("cairn", row.case), row.figure)
    best = results.median(_best(row, row.baselines, results), row.figure)
    return own / best if own is not None and best else None


def _line(row, baselines, results, unequal_memory):
    own = ("cairn", row.case)
    cells = [row.name, _cell(row, [own], results)]
    cells += [_cell(row, [run for run in row.baselines if run[0] == name], results) for name in baselines]
    cells += judged(_ratio(row, results), row.target, results.median(own, row.figure), FORMATS[row.figure])
    if unequal_memory and row.target and not row.target.absolute:
        cells[-1] = "not judged"
    return cells


def report(suite, rows, results, servers, can_limit_memory):
    """The table of `rows`, which are some or all of the suite's, and the notes under it."""
    baselines = [name for name in NAMES
                 if name in servers and any(run[0] == name for row in rows for run in row.baselines)]
    unlimited = [row for row in rows if row.case.setup.memory_limit and not can_limit_memory]
    lines = [_line(row, baselines, results, row in unlimited) for row in rows]

    ratios = [_ratio(row, results) if row in rows else None for row in suite.rows if row.in_mean]
    if ratios and all(ratio is not None and ratio > 0 for ratio in ratios):
        label = "geometric mean" + ("" if all(row.in_mean for row in suite.rows) else ", pipelined")
        mean = statistics.geometric_mean(ratios)
        lines.append([label, *[""] * (1 + len(baselines)), *judged(mean, suite.mean_target)])

    titles = ["", "Cairn", *(BASELINE_TITLES[name] for name in baselines), "ratio", "target", "met"]
    parts = [markdown(titles, lines)]
    if unlimited:
        parts.append("No cgroup memory limit could be set (see --cgroup), so in the cold GET rows a "
                     "server that reads through the page cache had all of the machine's memory.")
    failures = dict.fromkeys(f"- {name} failed: {reason}" for (name, _), reason in results.failures.items())
    if failures:
        parts.append("\n".join(failures))
    return "\n\n".join(parts)
