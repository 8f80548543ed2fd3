"""Public model files, against the sizes that their sources list."""

from harness import SHARED, needs_shared, result_of, run, shared_table

pytestmark = needs_shared
INVALID = "pomdp/lambda-discrepancy/paint.POMDP"


def test_every_valid_file_is_read_at_its_listed_size():
    rows = [row for row in shared_table("corpus/SOURCES.tsv") if row["path"].startswith("pomdp/")]
    assert len(rows) > 100
    for row in rows:
        if row["path"] != INVALID:
            result = result_of("info", SHARED / "corpus" / row["path"])
            for size in ("states", "actions", "observations"):
                assert result[size] == int(row[size]), row["path"]


def test_the_invalid_file_is_refused():
    done = run("info", SHARED / "corpus" / INVALID)
    assert done.returncode == 2
    assert "sums to 2" in done.stderr
