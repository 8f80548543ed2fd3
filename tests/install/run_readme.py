"""Runs a README's Python examples in order, and holds each to the verdicts shown under it."""

import contextlib
import io
import re
import sys
from pathlib import Path

VERDICT = r"\b(?:CLOSE|DIFFERENT|EQUIVALENT|UNDECIDED|UNDETECTED)\b"

blocks = re.findall(r"^```(\w*)\n(.*?)^```$", Path(sys.argv[1]).read_text(), re.M | re.S)
assert any(language == "python" for language, _ in blocks)
names = {"__name__": "__main__"}
for (language, code), (next_language, shown) in zip(blocks, [*blocks[1:], ("", "")], strict=True):
    if language != "python":
        continue
    if next_language not in ("", "text") or shown.startswith("$"):
        shown = ""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            exec(code, names)
        except AssertionError as failure:
            if "AssertionError" not in shown:
                raise
            print(failure)
    print(output.getvalue())
    assert set(re.findall(VERDICT, shown)) <= set(re.findall(VERDICT, output.getvalue())), shown
