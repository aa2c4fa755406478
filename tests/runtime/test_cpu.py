import pytest

from tonari.runtime import cpu

SAPPHIRE_RAPIDS = {"amx-int8", "amx-tile", "avx512vnni", "avx512bw", "avx2", "fma"}


@pytest.fixture
def pretend(monkeypatch):
    """Pretend to have a CPU's features under Linux. Gives a list of the requests for AMX."""
    monkeypatch.delenv("TONARI_ISA", raising=False)
    monkeypatch.setattr(cpu.sys, "platform", "linux")
    cpu._tiles_permitted.cache_clear()

    def have(features, permitted=True):
        requests = []
        monkeypatch.setattr(cpu, "_features", lambda: features)
        monkeypatch.setattr(cpu, "_ask_for_tiles", lambda: requests.append(1) or permitted)
        return requests

    yield have
    cpu._tiles_permitted.cache_clear()


@pytest.mark.parametrize(
    ("features", "best"),
    [
        (SAPPHIRE_RAPIDS, "amx"),
        ({"avx512vnni", "avx512bw", "avx2", "fma"}, "vnni"),
        ({"avx512bw", "avx2", "fma"}, "avx2"),
        ({"avxvnni", "avx2", "fma"}, "avx2"),
        ({"sse2", "avx"}, "portable"),
        ({"neon", "dotprod"}, "portable"),
    ],
)
def test_the_best_set_that_the_cpu_has(pretend, features, best):
    requests = pretend(features)
    assert cpu.instruction_set() == best
    assert len(requests) == (best == "amx")


def test_amx_permission_refused(pretend):
    requests = pretend(SAPPHIRE_RAPIDS, permitted=False)
    assert cpu.runnable_sets() == ["vnni", "avx2", "portable"]
    assert cpu.instruction_set() == "vnni"
    assert len(requests) == 1


@pytest.mark.parametrize("cap", ["vnni", " AVX2 ", "portable"])
def test_a_cap_is_kept_and_asks_for_no_permission(pretend, monkeypatch, cap):
    requests = pretend(SAPPHIRE_RAPIDS)
    monkeypatch.setenv("TONARI_ISA", cap)
    assert cpu.instruction_set() == cap.strip().lower()
    assert not requests


def test_a_cap_adds_nothing_that_the_cpu_lacks(pretend, monkeypatch):
    pretend({"avx2", "fma"})
    monkeypatch.setenv("TONARI_ISA", "amx")
    assert cpu.instruction_set() == "avx2"


def test_an_unknown_cap_is_refused_with_the_choices(monkeypatch):
    monkeypatch.setenv("TONARI_ISA", "sse")
    with pytest.raises(ValueError, match=r"'sse'.*amx, vnni, avx2, portable"):
        cpu.instruction_set()
