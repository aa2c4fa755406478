from pathlib import Path

import pytest

from tonari.files.tables import ReadOptions, read_training


@pytest.fixture(scope="session")
def iris():
    """The text of the Iris example."""
    return (Path(__file__).parents[3] / "examples" / "iris.csv").read_text()


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or a dictionary of columns to a file, and give its path."""

    def save(content, name="table.csv"):
        if isinstance(content, dict):
            rows = [content, *zip(*content.values(), strict=True)]
            content = "".join(",".join(map(str, row)) + "\n" for row in rows)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def train(save):
    """Read content as a training table."""

    def train(content, target="last", **options):
        return read_training(save(content), target, ReadOptions(**options))

    return train
