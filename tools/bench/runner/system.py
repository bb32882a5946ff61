"""What Linux says about a process, its children and its disk."""

import os
from contextlib import contextmanager, suppress
from pathlib import Path


def pinned(core, command):
    return ["taskset", "--cpu-list", str(core), *map(str, command)]


def _field(pid, file, name):
    """A `name: number` line of a /proc file; 0 once the process has ended."""
    with suppress(FileNotFoundError, ProcessLookupError):
        for line in Path(f"/proc/{pid}/{file}").read_text().splitlines():
            if line.startswith(name + ":"):
                return int(line.split()[1])
    return 0


def children(pid):
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(FileNotFoundError, ProcessLookupError):
            found += map(int, listing.read_text().split())
    return found


def cpu_seconds(pid):
    """User and system time of all threads, and of children both live and ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return 0
    own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(cpu_seconds, children(pid)))


def resident_bytes(pid):
    """The process's pages, and those that a forked child no longer shares with it."""
    copied = sum(_field(child, "smaps_rollup", "Private_Dirty") for child in children(pid))
    return (_field(pid, "status", "VmRSS") + copied) * 1024


def peak_resident_bytes(pid):
    return _field(pid, "status", "VmHWM") * 1024


def bytes_read(pid):
    return _field(pid, "io", "read_bytes")


def bytes_written(pid):
    return _field(pid, "io", "write_bytes")


def device_reads(path):
    """Read requests, by any process, to the device under `path`; None when it is no block device."""
    device = path.stat().st_dev
    stat = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat")
    return int(stat.read_text().split()[0]) if stat.exists() else None


def disk_bytes(directory):
    total = 0
    for folder, _, names in os.walk(directory):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.stat(os.path.join(folder, name)).st_blocks * 512
    return total


def _mounts():
    """Mount point and file system type, in the order mounted."""
    mounts = map(str.split, Path("/proc/mounts").read_text().splitlines())
    return [(Path(point), kind) for _, point, kind, *_ in mounts]


def file_system(path):
    return [kind for point, kind in _mounts() if path.is_relative_to(point)][-1]


def own_cgroup():
    """This process's memory cgroup, of either version."""
    paths = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    if "memory" in paths:
        return Path("/sys/fs/cgroup/memory") / paths["memory"].lstrip("/")
    roots = [point for point, kind in _mounts() if kind == "cgroup2"]
    return roots[0] / paths[""].lstrip("/") if roots and "" in paths else None


def _is_version_1(cgroup):
    return (cgroup / "memory.limit_in_bytes").exists()


def can_limit_memory(cgroup):
    control = cgroup / "cgroup.subtree_control"
    delegates = _is_version_1(cgroup) or control.exists() and "memory" in control.read_text().split()
    return delegates and os.access(cgroup, os.W_OK)


@contextmanager
def memory_limit(parent, limit):
    """Yields a command prefix that starts a program under the limit, page cache included."""
    group = parent / f"cairn-bench-{os.getpid()}"
    group.mkdir()
    try:
        (group / ("memory.limit_in_bytes" if _is_version_1(parent) else "memory.max")).write_text(str(limit))
        if (group / "memory.swap.max").exists():
            (group / "memory.swap.max").write_text("0")
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', str(group / "cgroup.procs")]
    finally:
        group.rmdir()
