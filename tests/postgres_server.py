"""A PostgreSQL of our own, in a temporary folder and on a socket there."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path


def programs():
    """The folder of PostgreSQL's programs, which Debian keeps off the PATH; or None."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
    return next((Path(path).resolve().parent for path in found if path), None)


@contextmanager
def running():
    """Yields the socket's folder. The user `owner` needs no password, and all others do."""
    user = "nobody" if os.geteuid() == 0 else None  # the server will not run as root
    with tempfile.TemporaryDirectory(prefix="assay-pg-", dir="/tmp") as folder:  # a socket's path must be short
        data = Path(folder, "data")
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [programs() / program, "-D", data, *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "--username=owner", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        (data / "pg_hba.conf").write_text("local all owner trust\nlocal all all scram-sha-256\n")
        settings = f"-c listen_addresses='' -c fsync=off -k {folder} -p 5432"
        call("pg_ctl", "--wait", "--log", data / "log", "-o", settings, "start")
        try:
            yield folder
        finally:
            call("pg_ctl", "--wait", "--mode=immediate", "stop")
