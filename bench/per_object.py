"""`keyed` with a row for each object, beside DuckDB writing the same table. Run as a program, it is that peer."""

import sys
from pathlib import Path

OURS, PEERS = ".objects.parquet", ".duckdb.parquet"
TARGET = 3
_READ = "read_csv('{}', header=false, auto_detect=false, columns={{'id': 'VARCHAR', 'label': 'VARCHAR'}})"


def connect():
    import duckdb

    connection = duckdb.connect(config={"threads": 2})
    connection.execute("SET enable_progress_bar = false")
    return connection


def duckdb_table():
    """The workload has no id outside the gold standard, so a left join is enough."""
    connect().execute(f"""
        COPY (
            WITH objects AS MATERIALIZED (
                SELECT id, place, g.label AS class, c.label AS cluster
                FROM (SELECT *, row_number() OVER () AS place FROM {_READ.format("gold.csv")}) g
                LEFT JOIN {_READ.format("clustered.csv")} c USING (id)),
            dominant AS (
                SELECT cluster, first(class ORDER BY n DESC, class) AS dominant_class
                FROM (SELECT cluster, class, count(*) AS n FROM objects GROUP BY ALL) GROUP BY cluster)
            SELECT id, class, cluster, dominant_class,
                   CASE WHEN cluster IS NULL THEN 'unclustered' WHEN class = dominant_class THEN 'right'
                        ELSE 'misplaced' END AS status,
                   'clustered.csv' AS name, NULL::VARCHAR AS sample
            FROM objects LEFT JOIN dominant USING (cluster) ORDER BY place
        ) TO '{PEERS}'
    """)


def check_tables(folder):
    """Row by row. A missing row compares as nulls."""
    rows, different = (
        connect()
        .execute(
            """SELECT count(*), count(*) FILTER (ours IS DISTINCT FROM peers)
               FROM read_parquet(?) ours POSITIONAL JOIN read_parquet(?) peers""",
            [str(folder / OURS), str(folder / PEERS)],
        )
        .fetchone()
    )
    assert rows and not different, f"{different:,} of {rows:,} rows differ from DuckDB's"
    return rows


def race(bench):
    folder = bench.folder("keyed")
    arguments = ["-c", "clustered.csv", "-g", "gold.csv", "--per-object", OURS]
    (typed, answer), (launched, _), (peer, _) = bench.in_turn(
        folder,
        bench.ours(folder, arguments, None),
        bench.ours(folder, arguments),
        bench.process(folder, [sys.executable, Path(__file__).resolve()]),
    )
    row = {
        "rows": check_tables(folder),
        "seconds": typed,
        "seconds on 2 ranks": launched,
        "DuckDB seconds": peer,
        "ratio": peer / typed,
        "ratio on 2 ranks": peer / launched,
        "target": TARGET,
        "all CPU": answer["run"]["cpu_seconds"],
        "peak MiB": answer["run"]["peak_memory_bytes"] >> 20,
        "output MB": (folder / OURS).stat().st_size // 10**6,
    }
    for name in (OURS, PEERS):
        (folder / name).unlink()
    return [row]


if __name__ == "__main__":
    duckdb_table()
    print("{}")
