#!/usr/bin/env python3
"""Scores `advise` on other people's programs, against their authors' own parallel versions.

ADVISOR names the binary, and WORK the folder that keeps sources, builds and reports between runs.
"""

import argparse
import hashlib
import json
import math
import os
import re
import resource
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
WORK = Path(os.environ.get("WORK") or CACHE / "advisor-field").resolve()
ADVISOR = Path(os.environ.get("ADVISOR") or HERE.parents[1] / "target/release/advisor").resolve()

GAIN_THAT_COUNTS = 1.25
SHARE_TO_REACH = 0.8
# A run is disturbed if other processes used more than this many cores meanwhile.
QUIET = 0.15
C_SUFFIXES = {".c", ".h", ".cpp", ".c++", ".inl"}


class StepError(Exception):
    """A step that failed for one program."""


@dataclass(frozen=True)
class Program:
    """An entry of programs.toml, whose keys README.md describes."""

    name: str
    about: str
    source: str
    first: str
    second: str
    folder: str = "."
    kernels: str = ""
    driver: str = ""
    compile: list[str] = field(default_factory=list)
    flags: str = ""
    libraries: str = ""
    features: list[str] = field(default_factory=list)
    threads: list[str] = field(default_factory=list)
    both: str = ""
    serial: str = ""
    authors: str = ""
    authors_arguments: str = ""
    inputs: str = ""
    outputs: list[str] = field(default_factory=list)
    loops: list[str] = field(default_factory=list)

    @property
    def is_rust(self) -> bool:
        return not self.compile

    @property
    def home(self) -> Path:
        return WORK / self.name


def run(command: str | list[str], folder: Path, **variables: str) -> str:
    """Returns the standard output of a command, which a shell runs if it is one string."""
    words = ["bash", "-euo", "pipefail", "-c", command] if isinstance(command, str) else command
    done = subprocess.run(
        words, cwd=folder, env=os.environ | variables, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if done.returncode:
        errors = done.stderr.decode(errors="replace")[-3000:]
        raise StepError(f"{shlex.join(words)} exited with {done.returncode} in {folder}\n{errors}")
    return done.stdout.decode(errors="replace")


def load(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text())) if path.exists() else {}


def save(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=1) + "\n")


def is_current(stamp: Path, key: str) -> bool:
    return stamp.exists() and stamp.read_text() == key


def renew(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


# Fetching


def apt_get() -> list[str]:
    """The apt-get command for the source packages of the machine's Debian mirrors, with a state of its own."""
    state = WORK / "apt"
    settings = {
        "Etc::SourceList": "sources.list",
        "Etc::SourceParts": "none",
        "State::Lists": "lists",
        "Cache": "cache",
    }
    command = ["apt-get", "-qq", *(f"-oDir::{key}={state / name}" for key, name in settings.items())]
    if not (state / "updated").exists():
        for name in ("none", "lists/partial", "cache"):
            (state / name).mkdir(parents=True, exist_ok=True)
        entry = "deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)"
        entries = run(["apt-get", "indextargets", "--format", entry, "Origin: Debian", "Created-By: Packages"], state)
        (state / "sources.list").write_text("\n".join(sorted(set(entries.splitlines()))) + "\n")
        run([*command, "update"], state)
        (state / "updated").touch()
    return command


def download_crate(name: str, version: str, scratch: Path) -> Path:
    (scratch / "Cargo.toml").write_text(
        '[package]\nname = "fetch"\nedition = "2024"\n[lib]\npath = "none.rs"\n[workspace]\n'
        f'[dependencies]\n{name} = {{ version = "={version}", default-features = false }}\n'
    )
    packages = json.loads(run(["cargo", "metadata", "--format-version=1"], scratch))["packages"]
    return next(Path(package["manifest_path"]).parent for package in packages if package["name"] == name)


def unpack(pattern: str, scratch: Path) -> Path:
    unpacked = renew(scratch / "unpacked")
    run(["tar", "--no-same-owner", "-xf", str(next(scratch.glob(pattern)))], unpacked)
    entries = list(unpacked.iterdir())
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else unpacked


def fetch(source: str) -> Path:
    """The folder with a release, as its authors published it."""
    registry, name, version = source.split()
    release = WORK / "sources" / f"{registry}-{name}-{version}"
    if release.exists():
        return release
    release.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=release.parent) as temporary:
        scratch = Path(temporary)
        if registry == "crate":
            found = download_crate(name, version, scratch)
        elif registry == "debian":
            run([*apt_get(), "source", "--download-only", "--tar-only", f"{name}={version}"], scratch)
            found = unpack("*.orig.tar.*z*", scratch)
        else:
            run(
                [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name, f"{name}=={version}"],
                scratch,
            )
            found = unpack("*.tar.gz", scratch)
        shutil.copytree(found, scratch / "copy").rename(release)
    return release


# Preparing the serial version and the authors'


def blank(match: re.Match[str]) -> str:
    """Removes the text but not its lines, so that line numbers stay those of the release."""
    return "\n" * match[0].count("\n")


def remove_openmp(program: Program, tree: Path) -> None:
    undefined = [f"-U{macro}" for macro in ["_OPENMP", *program.threads]]
    for path in tree.rglob("*"):
        if path.suffix in C_SUFFIXES and re.search(rb"OPENMP|OMP\b|pragma\s+omp", path.read_bytes()):
            run(["unifdef", "-b", "-m", "-x2", *undefined, str(path)], tree)
            text = re.sub(r"(?m)^[ \t]*#[ \t]*pragma[ \t]+omp\b(.*\\\n)*.*", blank, path.read_text("latin-1"))
            path.write_text(text, "latin-1")


def remove_rayon(crate: Path) -> None:
    """For a crate that has no feature to turn off."""
    for path in crate.glob("src/**/*.rs"):
        text = re.sub(r"use rayon::[^;]*;", blank, path.read_text())
        path.write_text(re.sub(r"(\.(?:into_)?)par_(iter|chunks)", r"\1\2", text))
    manifest = crate / "Cargo.toml"
    manifest.write_text(re.sub(r"\[dependencies\.rayon\]\n(.+\n)*", "", manifest.read_text()))


def lay_out_rust(program: Program, tree: Path, *, threaded: bool) -> None:
    features = json.dumps(program.features + (program.threads if threaded else []))
    manifest = tree / "Cargo.toml"
    if not program.driver:
        shutil.copytree(fetch(program.source), tree, dirs_exist_ok=True)
        text = re.sub(r"(?m)^default = \[[^]]*\]", f"default = {features}", manifest.read_text())
        manifest.write_text(text + "\n[workspace]\n")
        return
    _, crate, version = program.source.split()
    text = (
        f'[package]\nname = "{program.name}-driver"\nedition = "2024"\n\n[workspace]\n\n[dependencies]\n'
        f'{crate} = {{ version = "={version}", default-features = false, features = {features} }}\n\n'
        "[patch.crates-io]\n"
    )
    for source in filter(None, [program.source, program.kernels]):
        name = source.split()[1]
        shutil.copytree(fetch(source), tree / name)
        text += f'{name} = {{ path = "{name}" }}\n'
    manifest.write_text(text)
    (tree / "src").mkdir()
    shutil.copy(HERE / program.driver, tree / "src/main.rs")
    shutil.copy(HERE / "drivers/common.rs", tree / "src")
    if not threaded and not program.threads:
        remove_rayon(tree / crate)


def lay_out_c(program: Program, tree: Path, *, threaded: bool) -> None:
    library = shutil.copytree(fetch(program.source) / program.folder, tree / program.name)
    files = [path.relative_to(tree) for pattern in program.compile for path in sorted(library.glob(pattern))]
    if program.driver:
        files.append(Path("main").with_suffix(Path(program.driver).suffix))
        shutil.copy(HERE / program.driver, tree / files[-1])
        shutil.copy(HERE / "drivers/common.h", tree)
    compiler, variable = ("CC", "CFLAGS") if files[0].suffix == ".c" else ("CXX", "CXXFLAGS")
    flags = ["-O2", *([f"-I{program.name}"] if program.driver else []), *program.flags.split()]
    if threaded:
        flags += ["-fopenmp", *(f"-D{macro}" for macro in program.threads)]
    else:
        remove_openmp(program, library)
    command = f"$({compiler}) $({variable}) $(EXTRA)"
    (tree / "Makefile").write_text(
        f"{variable} = {' '.join(flags)}\n\n"
        f"program: {' '.join(str(path.with_suffix('.o')) for path in files)}\n"
        f"\t{command} $^ -o $@ -lm {program.libraries}\n\n"
        f"%.o: %{files[0].suffix}\n\t{command} -c $< -o $@\n"
    )


def build(program: Program, tree: Path, flags: str = "") -> None:
    """Leaves the executable `program` in the tree."""
    if not program.is_rust:
        run(["make", "-B", f"EXTRA={flags}"], tree)
        return
    # All trees share the builds of their dependencies. Cargo tells their own crates apart by time alone.
    for path in tree.rglob("*.rs"):
        if ".advisor" not in path.parts:
            path.touch()
    command = ["cargo", "build", "--release", "--message-format=json-render-diagnostics"]
    messages = map(json.loads, run(command, tree, CARGO_TARGET_DIR=str(WORK / "cargo")).splitlines())
    shutil.copy(next(filter(None, (message.get("executable") for message in messages))), tree / "program")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def prepare(program: Program) -> None:
    """Makes the inputs and builds both versions, unless the entry and its driver are as they were."""
    home = program.home
    files = [program.driver, "drivers/common.rs" if program.is_rust else "drivers/common.h"] if program.driver else []
    code = replace(program, about="", first="", second="", inputs="", outputs=[], loops=[])
    key = digest(code, [(HERE / name).read_bytes() for name in files])
    if not is_current(home / "built", key):
        renew(home)
        for version, edit in (("serial", program.serial), ("authors", program.authors)):
            tree = renew(home / version)
            (lay_out_rust if program.is_rust else lay_out_c)(program, tree, threaded=version == "authors")
            run(f"{program.both}\n{edit}", tree)
            build(program, tree)
        (home / "built").write_text(key)
    key = digest(program.first, program.inputs, program.inputs and (HERE / "inputs.py").read_bytes())
    if not is_current(home / "inputs/made", key):
        for stale in ("authors.json", "result.json"):
            (home / stale).unlink(missing_ok=True)
        run(program.inputs, renew(home / "inputs"), PATH=f"{HERE}:{os.environ['PATH']}")
        (home / "inputs/made").write_text(key)


# Measuring


def execute(tree: Path, arguments: str, threads: int) -> str:
    command = ["timeout", "120", "./program", *shlex.split(arguments)]
    return run(command, tree, OMP_NUM_THREADS=str(threads), RAYON_NUM_THREADS=str(threads))


def foreign_seconds() -> float:
    """The processor time so far that was not our children's, with what the host took from this machine."""
    user, nice, system, _, _, _, _, stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
    ours = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (user + nice + system + stolen) / os.sysconf("SC_CLK_TCK") - ours.ru_utime - ours.ru_stime


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float = math.inf
    foreign_cores: float = 0


def time_once(tree: Path, arguments: str) -> Timing:
    foreign, start = foreign_seconds(), time.perf_counter()
    execute(tree, arguments, 2)
    seconds = time.perf_counter() - start
    return Timing(seconds, (foreign_seconds() - foreign) / seconds)


def measure_gain(program: Program, version: str, known: dict[str, Any], options: argparse.Namespace) -> dict[str, Any]:
    """The serial program and the other version take turns, and each one's best time counts."""
    serial = threaded = Timing()
    if "gain" in known and options.remeasure != "all":
        if not (known["disturbed"] and options.remeasure):
            return known
        serial, threaded = Timing(**known["serial"]), Timing(**known["threaded"])
    arguments = f"{program.first} {program.authors_arguments}" if version == "authors" else program.first
    for _ in range(options.repeats):
        serial = min(serial, time_once(program.home / "serial", program.first))
        threaded = min(threaded, time_once(program.home / version, arguments))
    disturbed = threaded.foreign_cores > QUIET or serial.foreign_cores > 1
    gain = serial.seconds / threaded.seconds
    return known | {"gain": gain, "disturbed": disturbed, "serial": asdict(serial), "threaded": asdict(threaded)}


def is_alike(expected: str, found: str) -> bool:
    """Whether two texts are the same, but for the last digits of fractions."""
    left, right = (re.split(r"(\d+\.\d+)", text) for text in (expected, found))
    return left[::2] == right[::2] and all(
        math.isclose(float(a), float(b), rel_tol=1e-8, abs_tol=1.5 * 10 ** -len(a.partition(".")[2]))
        for a, b in zip(left[1::2], right[1::2], strict=True)
    )


def second_result(program: Program, version: str, threads: int) -> str:
    """The output files' digest if there are any, and else the standard output."""
    outputs = [program.home / version / name for name in program.outputs]
    for path in outputs:
        path.unlink(missing_ok=True)
    printed = execute(program.home / version, program.second, threads)
    if missing := [path for path in outputs if not path.exists()]:
        raise StepError(f"the second input did not write {missing[0]}")
    return digest([path.read_bytes() for path in outputs]) if outputs else printed


def races(program: Program, flags: str) -> bool:
    tree = copy_tree(program.home / "ours", program.home / "sanitized")
    run(["make", "-B", "CC=clang", "CXX=clang++", f"EXTRA={flags} -O1 -g -w -fsanitize=thread"], tree)
    # The sanitizer cannot lay out its shadow under the widest address randomisation.
    command = f"timeout 120 setarch -R ./program {program.second} 2>../races.txt"
    run(command, tree, OMP_NUM_THREADS="4", TSAN_OPTIONS="ignore_noninstrumented_modules=1 exitcode=0")
    return "ThreadSanitizer: data race" in (program.home / "races.txt").read_text(errors="replace")


def copy_tree(source: Path, target: Path) -> Path:
    shutil.copytree(source, renew(target), ignore=shutil.ignore_patterns(".advisor"), dirs_exist_ok=True)
    return target


def check_patch(program: Program, flags: str) -> str:
    """Builds the patched version, and returns its first fault or "ok"."""
    tree = copy_tree(program.home / "serial", program.home / "ours")
    expected = second_result(program, "serial", 1)
    fault = "build"
    try:
        run(["patch", "-p1", "-i", "../advise.diff"], tree)
        build(program, tree, flags)
        fault = "crash"
        if not all(is_alike(expected, second_result(program, "ours", threads)) for threads in (2, 3, 7)):
            return "differs"
        fault = "sanitizer"
        return "race" if not program.is_rust and races(program, flags) else "ok"
    except StepError as error:
        print(error, file=sys.stderr)
        return fault


# Advising


def write_advise_script(program: Program, options: argparse.Namespace) -> Path:
    words = [word for name in program.outputs for word in ("--check-file", name)]
    words += (
        ["--", "cargo", "run", "--quiet", "--release", "--"]
        if program.is_rust
        else ["--build", "make -B", "--", "./program"]
    )
    script = program.home / "advise.sh"
    script.write_text(
        "#!/bin/sh\n# Advises on the serial version. Arguments are passed on as options.\n"
        f'cd "$(dirname "$0")/serial" && exec "${{ADVISOR:-{ADVISOR}}}" advise --time-limit {options.time_limit} "$@" '
        f"{shlex.join(words)} {program.first}\n"
    )
    script.chmod(0o755)
    return script


def advise(program: Program, options: argparse.Namespace) -> dict[str, Any]:
    home, script = program.home, write_advise_script(program, options)
    for name in ("advise.json", "advise.txt", "advise.diff", "result.json"):
        (home / name).unlink(missing_ok=True)
    start = time.perf_counter()
    with (home / "advise.log").open("w") as log:
        # After an interrupt, advise still reports the stages that are done.
        limit = ["timeout", "--signal=INT", "--kill-after=20", str(options.timeout)]
        command = [*limit, str(script), "--format", "json", "-o", str(home / "advise.json")]
        environment = os.environ | {"ADVISOR": str(ADVISOR)}
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment, check=False)
    seconds = time.perf_counter() - start
    report = load(home / "advise.json")
    if report:
        (home / "advise.txt").write_text(run([str(ADVISOR), "report"], home / "serial"))
    if report.get("patch"):
        shutil.copy(home / "serial" / report["patch"], home / "advise.diff")
        status = "patch"
    else:
        status = "timeout" if seconds >= options.timeout else "failed" if done.returncode else "none"
    return {"status": status, "seconds": seconds, "predicted": report.get("predicted_speedup")}


def judge_patch(program: Program, options: argparse.Namespace) -> None:
    """Checks and times the latest patch, as far as that is not done."""
    result = load(program.home / "result.json")
    if result.get("status") != "patch":
        return
    if "check" not in result:
        flags = load(program.home / "advise.json").get("build_flags") or []
        result["check"] = check_patch(program, flags if isinstance(flags, str) else " ".join(flags))
    if result["check"] not in {"build", "crash"}:
        result = measure_gain(program, "ours", result, options)
    save(program.home / "result.json", result)


# Reporting


def verdicts(program: Program) -> dict[str, str]:
    """What advise said of each loop that the authors thread as it is."""
    rows = load(program.home / "advise.json").get("loops", [])
    found = {}
    for loop in program.loops:
        file, _, span = loop.partition(":")
        first, _, last = span.partition("-")
        lines = range(int(first), int(last or first) + 1)
        matches = [row for row in rows if f"/{row['file']}".endswith(f"/{file}") and row["line"] in lines]
        row = min(matches, key=lambda row: row["line"], default=None)
        found[loop] = f"{row['verdict']}, {row['outcome']}" if row else "absent"
    return found


def share(authors: dict[str, Any], result: dict[str, Any]) -> float | None:
    """Our part of the authors' gain, for a program that counts and was advised on."""
    if (
        not result
        or authors.get("gain", 0) < GAIN_THAT_COUNTS
        or (result["status"] == "patch" and "check" not in result)
    ):
        return None
    return float((result["gain"] - 1) / (authors["gain"] - 1)) if result.get("check") == "ok" else 0


def show_gain(figures: dict[str, Any]) -> str:
    return f"{figures['gain']:.2f}{'*' if figures['disturbed'] else ' '}" if "gain" in figures else "- "


ROW = "{:14} {:>7} {:>8} {:>6} {:>9} {:>6} {:>7}  {:8} {}"


def print_row(program: Program) -> None:
    authors, result = load(program.home / "authors.json"), load(program.home / "result.json")
    part = share(authors, result)
    cells = [
        program.name,
        f"{authors['serial']['seconds']:.2f}s" if authors else "-",
        show_gain(authors),
        show_gain(result),
        f"{result['predicted']:.2f}" if result.get("predicted") else "-",
        "-" if part is None else f"{part:.0%}",
        f"{result['seconds']:.0f}s" if result else "-",
        result.get("status", "-"),
        result.get("check", ""),
    ]
    print(ROW.format(*cells).rstrip(), flush=True)
    for loop, verdict in verdicts(program).items() if result else ():
        print(f"    {loop}: {verdict}", flush=True)


def summarise(programs: list[Program]) -> None:
    results = {program.name: load(program.home / "result.json") for program in programs}
    advised = [program for program in programs if results[program.name]]
    print(f"\n* Other processes were busy. A program counts if its authors gain {GAIN_THAT_COUNTS}x.")
    for language, is_rust in (("Rust", True), ("C and C++", False)):
        group = [program for program in advised if program.is_rust == is_rust]
        shares = [share(load(program.home / "authors.json"), results[program.name]) for program in group]
        counted = [part for part in shares if part is not None]
        patched = sum(results[program.name]["status"] == "patch" for program in group)
        reached = sum(part >= SHARE_TO_REACH for part in counted)
        print(
            f"{language}: {patched} of {len(group)} patched; "
            f"{reached} of the {len(counted)} that count reach {SHARE_TO_REACH:.0%} of the authors' gain"
        )
    if gains := [each["gain"] for program in programs if (each := load(program.home / "gcc.json"))]:
        print(f"gcc's own threads on {len(gains)}: median {statistics.median(gains):.2f}x, best {max(gains):.2f}x")
    print("bad patches:", sum(result.get("check", "ok") != "ok" for result in results.values()))
    said = Counter(verdict.partition(",")[0] for program in advised for verdict in verdicts(program).values())
    print("the authors' loops:", ", ".join(f"{count} {verdict}" for verdict, count in said.most_common()))
    errors = [
        abs(each["predicted"] / each["gain"] - 1) for each in results.values() if "gain" in each and each["predicted"]
    ]
    if errors:
        print(f"prediction error, median: {statistics.median(errors):.0%}")


def parse_options(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"all by default: {', '.join(names)}")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--prepare-only", action="store_true", help="fetch and build, and time nothing")
    only.add_argument("--time-only", action="store_true", help="time the authors' version and the latest patch")
    only.add_argument("--advise-only", action="store_true", help="advise, and neither check nor time any version")
    only.add_argument("--gcc-only", action="store_true", help="time what gcc's own -ftree-parallelize-loops gains")
    only.add_argument("--report", action="store_true", help="print the latest results, and run nothing")
    parser.add_argument("--remeasure", choices=["all", "disturbed"], help="time again what was timed before")
    parser.add_argument("--repeats", type=int, default=5, help="pairs of timed runs (default: %(default)s)")
    parser.add_argument("--time-limit", default="20s", help="advise's time for tracing (default: %(default)s)")
    parser.add_argument("--timeout", type=int, default=600, help="seconds for one advise (default: %(default)s)")
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"there is no program {', '.join(sorted(unknown))}")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not (options.report or options.prepare_only or options.time_only or options.gcc_only or ADVISOR.is_file()):
        parser.error(f"there is no {ADVISOR}: run `cargo build --release`, or set ADVISOR")
    return options


def process(program: Program, options: argparse.Namespace) -> None:
    prepare(program)
    write_advise_script(program, options)
    if options.gcc_only and not program.is_rust:
        build(program, copy_tree(program.home / "serial", program.home / "gcc"), "-ftree-parallelize-loops=2")
        save(program.home / "gcc.json", measure_gain(program, "gcc", {}, options))
    if options.prepare_only or options.gcc_only:
        return
    if not options.time_only:
        save(program.home / "result.json", advise(program, options))
    if not options.advise_only:
        authors = program.home / "authors.json"
        save(authors, measure_gain(program, "authors", load(authors), options))
        judge_patch(program, options)


def main() -> int:
    entries = tomllib.loads((HERE / "programs.toml").read_text())
    options = parse_options(list(entries))
    programs = [Program(name, **entries[name]) for name in options.names or entries]
    print(ROW.format("program", "serial", "authors ", "ours ", "predicted", "share", "advise", "outcome", "check"))
    failures = 0
    for program in programs:
        try:
            if not options.report:
                process(program, options)
            print_row(program)
        except StepError as error:
            print(f"{program.name}: {error}", file=sys.stderr, flush=True)
            failures += 1
    if not options.prepare_only:
        summarise(programs)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
