"""Reading a million rows from SQLite and PostgreSQL, beside the usual ways.

The peers need: pip install connectorx adbc-driver-sqlite adbc-driver-postgresql pandas pyarrow
Name `sqlite` or `postgresql` to run just one.
"""

import sqlite3
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import psycopg
import sqlalchemy
from polars.testing import assert_frame_equal
from timing import best_of, markdown_table, peak_megabytes

import assay

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import postgres_server

ROWS = 1_000_000
TABLE = """CREATE TABLE sale (id INTEGER PRIMARY KEY, store INTEGER, units INTEGER, price DOUBLE PRECISION,
    weight DOUBLE PRECISION, buyer TEXT, region TEXT, sold TIMESTAMP)"""
QUERY = "SELECT * FROM sale"


def sales():
    random = np.random.default_rng(0)
    seconds = pl.Series(random.integers(1_600_000_000, 1_700_000_000, ROWS))
    return pl.DataFrame(
        {
            "id": np.arange(ROWS),
            "store": random.integers(0, 5000, ROWS),
            "units": random.integers(1, 10, ROWS),
            "price": random.integers(1, 99_999, ROWS) / 100,
            "weight": random.normal(size=ROWS),
            "buyer": "buyer " + pl.Series(random.integers(0, ROWS, ROWS)).cast(pl.String),
            "region": random.choice(["north", "south", "east", "west"], ROWS),
            "sold": pl.from_epoch(seconds).dt.to_string("%Y-%m-%d %H:%M:%S"),
        }
    )


@contextmanager
def in_sqlite(frame):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "shop.db")
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(TABLE)
            connection.executemany("INSERT INTO sale VALUES (?, ?, ?, ?, ?, ?, ?, ?)", frame.iter_rows())
            connection.commit()
        yield f"sqlite:///{path}"


@contextmanager
def in_postgresql(frame):
    with postgres_server.running() as folder:
        with psycopg.connect(host=folder, user="owner", dbname="postgres", autocommit=True) as connection:
            connection.execute(TABLE)
            with connection.cursor().copy("COPY sale FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write(frame.write_csv())
            connection.execute("VACUUM sale")
        yield f"postgresql://owner@/postgres?host={folder}"


def ways(url, connection):
    # connectorx wants the socket's folder in the place of the host.
    address, _, folder = url.partition("?host=")
    hosted = address.replace("@", "@" + folder.replace("/", "%2F"))
    return {
        "Assay, `--table`": lambda: assay.read(url, table="sale").frame,
        "Assay, `--sql`": lambda: assay.read(url, sql=QUERY).frame,
        "connectorx": lambda: pl.read_database_uri(QUERY, hosted),
        "ADBC": lambda: pl.read_database_uri(QUERY, url, engine="adbc"),
        "`polars.read_database`": lambda: pl.read_database(QUERY, connection),
        "`pandas.read_sql`": lambda: pd.read_sql(QUERY, connection),
    }


def memory_of(url, way):
    with connected(url) as connection:
        return peak_megabytes(ways(url, connection)[way])


def in_new_process(url, way):
    """Polars keeps the memory that it frees, so a second read in one process would seem to need none."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(memory_of, url, way).result()


def connected(url):
    if url.startswith("sqlite"):
        return closing(sqlite3.connect(url.removeprefix("sqlite:///")))
    return sqlalchemy.create_engine(url.replace("://", "+psycopg://")).connect()


def comparable(frame):
    frame = pl.DataFrame(frame)
    return frame.with_columns(pl.col("sold").cast(pl.String).str.head(19)).sort("id")


def main():
    frame = sales()
    for name, holding in {"sqlite": in_sqlite, "postgresql": in_postgresql}.items():
        if sys.argv[1:] and name not in sys.argv:
            continue
        rows = []
        with holding(frame) as url, connected(url) as connection:
            for way, read in ways(url, connection).items():
                megabytes = in_new_process(url, way)
                seconds, found = best_of(read, repeats=3, patience=6)
                assert_frame_equal(comparable(found), frame, check_dtypes=False, check_exact=True)
                del found
                print(f"{way}: {seconds:.2f} s, {megabytes:.0f} MB", file=sys.stderr)
                rows.append([way, f"{seconds:.2f}", f"{megabytes:.0f}"])
        print(markdown_table([name, "seconds", "MB"], rows), end="\n\n")


if __name__ == "__main__":
    main()
