import polars as pl
from typer.testing import CliRunner

import tonari
from tonari.cli.app import build_app


def test_predict_writes_the_same_file_through_a_scheduler(client, lattice, tmp_path):
    X, y, Q = lattice
    Q[3, 1] = float("nan")
    model, queries = tmp_path / "model.tonari", tmp_path / "queries.parquet"
    classifier = tonari.KNeighborsClassifier(scale="standard", min_margin=0.1)
    classifier.fit(pl.DataFrame(X), y).save(model)
    pl.DataFrame(Q).write_parquet(queries)

    def predicted(*flags):
        result = CliRunner().invoke(
            build_app(), ["predict", str(model), str(queries), "--proba", *flags]
        )
        assert result.exit_code == 0, result.output
        return result.stdout

    here = predicted()
    assert len(here.splitlines()) == 1 + len(Q)
    assert predicted("--scheduler", client.scheduler.address) == here
