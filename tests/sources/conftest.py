import pytest

import assay


@pytest.fixture
def read_text(tmp_path):
    """Reads text or bytes as a file of this name."""

    def read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return assay.read(path, **options)

    return read
