#!/usr/bin/env python3
"""Scores the check of OpenMP for races: on the authors' versions, and on those with one fault put in.

ADVISOR and WORK are as for run.py.
"""

import argparse
import random
import re
import resource
import shlex
import subprocess
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from run import ADVISOR, HERE, Program, StepError, copy_tree, digest, is_alike, load, prepare, run, save

DIRECTIVE = re.compile(r"(?m)^[ \t]*#[ \t]*pragma[ \t]+omp\b(?:.*\\\n)*.*")
CLAUSE = re.compile(r"\b(private|firstprivate|lastprivate|reduction)\s*\((?:([^:()]*):)?([^()]*)\)")
# The sanitizer cannot lay out its shadow under the widest address randomisation.
SANITIZED = "timeout 60 setarch -R ./program"
SANITIZER = "CC=clang CXX=clang++ 'EXTRA=-O1 -g -w -fsanitize=thread'"


@dataclass(frozen=True)
class Fault:
    file: str
    line: int
    kind: str
    # Empty where the fault is about no one variable.
    variable: str
    text: str

    @property
    def name(self) -> str:
        return f"{self.file}:{self.line} {self.kind} {self.variable}".rstrip()


def statement_after(text: str, start: int) -> str:
    """The loop or block that follows a directive."""
    depth = 0
    for at in range(start, len(text)):
        depth += (text[at] in "({") - (text[at] in ")}")
        if depth == 0 and text[at] in ";}":
            return text[start : at + 1]
    return text[start:]


def without_variable(directive: str, clause: re.Match[str], variable: str) -> str:
    rest = [name.strip() for name in clause[3].split(",") if name.strip() != variable]
    operator = f"{clause[2]}:" if clause[2] else ""
    kept = f"{clause[1]}({operator}{', '.join(rest)})" if rest else ""
    lines = "\\\n" * clause[0].count("\n")
    return f"{directive[: clause.start()]}{kept} shared({variable}){lines}{directive[clause.end() :]}"


def faults_in(file: str, text: str) -> Iterator[Fault]:
    """Every way of putting one fault into a file. Each keeps the lines on their numbers."""
    for found in DIRECTIVE.finditer(text):
        directive, before, after = found[0], text[: found.start()], text[found.end() :]
        line, body = before.count("\n") + 1, statement_after(text, found.end())
        if re.search(r"omp\s+(critical|atomic)", directive):
            yield Fault(file, line, "no-exclusion", "", before + after)
        if re.search(r"omp\s+(for|single)\b", directive) and "nowait" not in directive:
            yield Fault(file, line, "nowait", "", f"{before}{directive} nowait{after}")
        counter = re.search(r"\bfor\s*\(\s*(?:\w+\s+)*(\w+)\s*=", body) if re.search(r"\bfor\b", directive) else None
        for clause in CLAUSE.finditer(directive):
            for variable in (name.strip() for name in clause[3].split(",")):
                # A loop's counter is private anyway, and a variable that is not written cannot race.
                if (counter and counter[1] == variable) or not re.search(rf"\b{re.escape(variable)}\b", body):
                    continue
                changed = without_variable(directive, clause, variable)
                if "parallel" not in directive:
                    changed = changed.replace(f" shared({variable})", "")
                yield Fault(file, line, f"no-{clause[1]}", variable, before + changed + after)
                store = re.sub(rf"\b({re.escape(variable)}\s*)\+=", r"\1=", body)
                if clause[1] == "reduction" and store != body:
                    yield Fault(file, line, "plain-store", variable, before + changed + store + after[len(body) :])


def arguments(program: Program) -> str:
    return f"{program.second} {program.authors_arguments}"


def check(program: Program, tree: Path, build: str) -> dict[str, Any]:
    report = tree / "races.json"
    report.unlink(missing_ok=True)
    options = ["--openmp", "--call-stacks", "--time-limit=120s", "--format=json", f"--output={report}"]
    command = [str(ADVISOR), "dependencies", *options, "--build", build, "--", "./program"]
    done = subprocess.run([*command, *shlex.split(arguments(program))], cwd=tree, capture_output=True, check=False)
    if not report.exists():
        raise StepError(done.stderr.decode(errors="replace")[-2000:])
    return load(report)


def problems(report: dict[str, Any]) -> list[dict[str, Any]]:
    return [problem for site in report["sites"] for problem in site["problems"]]


def sanitize(program: Program, tree: Path, build: str) -> tuple[list[str], str]:
    """The lines at which ThreadSanitizer reports a race on four threads, and the result of that run."""
    run(f"{build} {SANITIZER}", tree)
    outputs = [tree / name for name in program.outputs]
    for path in outputs:
        path.unlink(missing_ok=True)
    options = "ignore_noninstrumented_modules=1 exitcode=0"
    command = f"{SANITIZED} {arguments(program)} 2>races.txt || echo failed"
    printed = run(command, tree, OMP_NUM_THREADS="4", OMP_WAIT_POLICY="passive", TSAN_OPTIONS=options)
    log = (tree / "races.txt").read_text(errors="replace")
    lines = re.findall(r"SUMMARY: ThreadSanitizer: data race (?:\S*/)?([^\s:]+(?::\d+)?)", log)
    return sorted(set(lines)), digest([path.exists() and path.read_bytes() for path in outputs]) if outputs else printed


def check_authors(program: Program) -> dict[str, Any]:
    report = check(program, copy_tree(program.home / "authors", program.home / "traced"), "make -B")
    races, result = sanitize(program, copy_tree(program.home / "authors", program.home / "sanitized"), "make -B")
    tree = f"{program.home / 'traced'}/"
    ran = [site for site in report["sites"] if site["verdict"] != "not-run"]
    return {
        "sites": [
            {
                "file": site["file"].removeprefix(tree),
                "line": site["line"],
                "tasks": site["tasks"],
                "races": sorted({problem["path"] for problem in site["problems"]}),
                "gaps": sorted({gap["code"] for gap in site["unobserved"]}),
            }
            for site in ran
        ],
        "sanitizer": races,
        "result": result,
    }


def verdict(site: dict[str, Any]) -> str:
    return "racy" if site["races"] else "unknown" if site["gaps"] else "independent"


def faults(program: Program, authors: dict[str, Any], most: int) -> list[Fault]:
    """A fixed sample of the faults in or near the sites that ran on several threads, and had no race."""
    sites = [site for site in authors["sites"] if site["tasks"] > 1 and not site["races"]]
    found = []
    for file in sorted({site["file"] for site in sites}):
        text = (program.home / "authors" / file).read_text("latin-1")
        starts = [sum(map(len, text.splitlines(True)[: site["line"] - 1])) for site in sites if site["file"] == file]
        spans = [(text.count("\n", 0, start) + 1, statement_after(text, start).count("\n")) for start in starts]
        found += [
            fault
            for fault in faults_in(file, text)
            if any(first - 3 <= fault.line <= first + length for first, length in spans)
        ]
    random.Random(1).shuffle(found)
    # Dropped `private` clauses outnumber all others, so those go first.
    return sorted(found, key=lambda fault: fault.kind == "no-private")[:most]


def names_fault(problem: dict[str, Any], fault: Fault) -> bool:
    """Whether a problem has the fault's variable, and a line of the faulty code that holds it."""
    lines = fault.text.split("\n")
    start = sum(len(line) + 1 for line in lines[: fault.line - 1])
    length = statement_after(fault.text, start + len(lines[fault.line - 1])).count("\n")
    places = [place for end in (problem["source"], problem["sink"]) for place in [end, *end["stack"]]]
    inside = [
        lines[place["line"] - 1]
        for place in places
        if (place["file"] or "").endswith(fault.file) and fault.line <= place["line"] <= fault.line + length + 1
    ]
    if not fault.variable:
        return bool(inside) and problem["variable"] != "(unnamed)"
    is_named = fault.variable in {problem["variable"], problem["site_variable"]}
    return is_named and any(re.search(rf"\b{re.escape(fault.variable)}\b", line) for line in inside)


def try_fault(program: Program, authors: dict[str, Any], fault: Fault) -> dict[str, bool]:
    trees = [program.home / "traced", program.home / "sanitized"]
    library = trees[0] / program.name
    units = [path for pattern in program.compile for path in library.glob(pattern)]
    name = Path(fault.file).name
    stale = [path for path in units if path.name == name or f'{name}"' in path.read_text("latin-1")] or units
    build = shlex.join(["make", *(f"-W{path.relative_to(trees[0])}" for path in stale)])
    try:
        for tree in trees:
            (tree / fault.file).write_text(fault.text, "latin-1")
        found = problems(check(program, trees[0], build))
        races, result = sanitize(program, trees[1], build)
    finally:
        for tree in trees:
            (tree / fault.file).write_bytes((program.home / "authors" / fault.file).read_bytes())
            for path in stale:
                (tree / path.relative_to(trees[0])).touch()
    return {
        "caught": any(names_fault(problem, fault) for problem in found),
        "sanitizer": bool(set(races) - set(authors["sanitizer"])),
        "differs": not is_alike(authors["result"], result),
    }


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def process(program: Program, options: argparse.Namespace) -> None:
    """Goes on from the stored results, so an interrupted run loses nothing."""
    prepare(program)
    path = program.home / "races.json"
    results = {} if options.anew else load(path)
    if "authors" not in results:
        start = cpu_seconds()
        results = {"authors": check_authors(program), "faults": {}, "cpu_s": cpu_seconds() - start}
        save(path, results)
    for fault in faults(program, results["authors"], options.faults):
        if fault.name not in results["faults"]:
            start = cpu_seconds()
            results["faults"][fault.name] = try_fault(program, results["authors"], fault)
            results["cpu_s"] += cpu_seconds() - start
            save(path, results)


def print_program(name: str, results: dict[str, Any]) -> None:
    sites = results["authors"]["sites"]
    said = ", ".join(f"{count} {word}" for word, count in Counter(map(verdict, sites)).most_common())
    print(
        f"{name}: {said or 'no site ran'}; ThreadSanitizer: {', '.join(results['authors']['sanitizer']) or 'no race'}"
    )
    for site in sites:
        if verdict(site) != "independent":
            print(f"    {site['file']}:{site['line']} {verdict(site)}: {', '.join(site['races'] or site['gaps'])}")
    for fault, outcome in results["faults"].items():
        if not (outcome["caught"] and outcome["sanitizer"]):
            print(f"    {fault}: {', '.join(word for word, holds in outcome.items() if holds) or 'no sign of a race'}")
    sys.stdout.flush()


def summarise(all_results: list[dict[str, Any]]) -> None:
    sites = Counter(verdict(site) for results in all_results for site in results["authors"]["sites"])
    print(f"\nthe authors' sites that ran: {', '.join(f'{count} {word}' for word, count in sites.most_common())}")
    named = [entry for results in all_results for entry in results["faults"].items()]
    outcomes = [outcome for _, outcome in named]
    # A plain store changes the result even on one thread, so there a difference shows no race.
    shown = [each for name, each in named if each["sanitizer"] or (each["differs"] and "plain-store" not in name)]
    print(f"faults: {len(outcomes)}, of which ThreadSanitizer or another result shows {len(shown)} to race")
    for tool, key in (("Advisor, with the variable and line", "caught"), ("ThreadSanitizer, anywhere", "sanitizer")):
        caught = sum(outcome[key] for outcome in shown)
        print(f"  {tool}: {caught} ({caught / max(len(shown), 1):.0%})")
    print(
        f"  of the other faults, Advisor reports {sum(o['caught'] for o in outcomes) - sum(o['caught'] for o in shown)}"
    )
    print(f"processor time: {sum(results['cpu_s'] for results in all_results):.0f} s")


def main() -> int:
    entries = tomllib.loads((HERE / "programs.toml").read_text())
    names = [name for name, entry in entries.items() if "compile" in entry]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"all by default: {', '.join(names)}")
    parser.add_argument("--faults", type=int, default=1000, metavar="N", help="the most faults for each program")
    parser.add_argument("--anew", action="store_true", help="drop the stored results first")
    parser.add_argument("--report", action="store_true", help="print the stored results, and run nothing")
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"there is no C or C++ program {', '.join(sorted(unknown))}")
    if not (options.report or ADVISOR.is_file()):
        parser.error(f"there is no {ADVISOR}: run `cargo build --release`, or set ADVISOR")
    all_results, failures = [], 0
    for program in (Program(name, **entries[name]) for name in options.names or names):
        try:
            if not options.report:
                process(program, options)
        except StepError as error:
            print(f"{program.name}: {error}", file=sys.stderr, flush=True)
            failures += 1
        if results := load(program.home / "races.json"):
            all_results.append(results)
            print_program(program.name, results)
    summarise(all_results)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
