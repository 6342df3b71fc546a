import numba.core.caching

from thzcam.compiling import compiled


def test_a_kernel_runs_with_no_place_for_its_cache(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])

    @compiled()
    def twice(value):
        return 2 * value

    assert twice(4) == 8
