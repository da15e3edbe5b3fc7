"""What the user reads: a line for each case, the table, and JUnit XML."""

import re
import textwrap
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from .catalogue import Case, Result, Verdict
from .library import Library

LINES_SHOWN = 12
NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def grounds(case: Case, sections: dict[str, str]) -> str:
    section = sections[case.section]
    if case.section[0].isdigit():
        section = f"MPI 5.0 section {case.section}, {section}"
    return f"Weft's promise, beyond {section}" if case.promise else section


def progress_line(result: Result, number: int, total: int) -> str:
    word = "FAILED" if result.verdict is Verdict.FAILED else result.verdict.value
    kind = ", promise" if result.case.promise else ""
    return (f"[{number:{len(str(total))}}/{total}] {word} {result.case.name} "
            f"({result.case.section}{kind}) {result.seconds:.2f} s")


def details(result: Result, sections: dict[str, str]) -> str:
    output = [line for line in result.output.splitlines() if line.strip()][:LINES_SHOWN]
    lines = [grounds(result.case, sections), result.reason, *(f"| {line}" for line in output)]
    return textwrap.indent("\n".join(lines), "    ")


def table(results: list[Result]) -> str:
    counts = Counter((row, result.case.promise, result.verdict)
                     for result in results for row in (result.case.chapter, "total"))
    rows = [*dict.fromkeys(result.case.chapter for result in results), "total"]
    columns = [(promise, verdict) for promise in (False, True) for verdict in Verdict]
    return "\n".join([
        f"{'':16}{'The standard':24}Weft's promises",
        f"{'Chapter':14}" + "".join(f"{verdict.value:>8}" for _, verdict in columns),
        *(f"{row:14}" + "".join(f"{counts[(row, *column)]:8}" for column in columns)
          for row in rows)])


def write_junit(path: Path, results: list[Result], library: Library,
                sections: dict[str, str]) -> None:
    root = ElementTree.Element("testsuites", name="weft-conform")
    facts = {"library": library.description, "abi": library.abi, "path": str(library.path)}
    for name, promise in (("standard", False), ("promises", True)):
        members = [result for result in results if result.case.promise == promise]
        verdicts = Counter(result.verdict for result in members)
        suite = ElementTree.SubElement(
            root, "testsuite", name=name, tests=str(len(members)), errors="0",
            failures=str(verdicts[Verdict.FAILED]), skipped=str(verdicts[Verdict.ABSENT]),
            time=f"{sum(result.seconds for result in members):.3f}")
        properties = ElementTree.SubElement(suite, "properties")
        for key, value in facts.items():
            ElementTree.SubElement(properties, "property", name=key, value=value)
        for result in members:
            chapter, _, case_name = result.case.name.partition("/")
            element = ElementTree.SubElement(suite, "testcase", classname=chapter, name=case_name,
                                             time=f"{result.seconds:.3f}")
            if result.verdict is not Verdict.PASSED:
                tag = "failure" if result.verdict is Verdict.FAILED else "skipped"
                ElementTree.SubElement(element, tag, message=result.reason).text = result.output
            ElementTree.SubElement(element, "system-out").text = grounds(result.case, sections)
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    path.write_text(NOT_XML.sub("\ufffd", text) + "\n", encoding="utf-8")
