import numba
import pytest

from ffp.kernels import kernel


def double(value):
    return 2 * value


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("kept_bytes", [0, 30])
def test_an_emptied_or_cut_cache_file_is_rebuilt(tmp_path, monkeypatch, pattern, kept_bytes):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    kernel(double)(1)
    [path] = tmp_path.rglob(pattern)
    path.write_bytes(path.read_bytes()[:kept_bytes])
    rebuilt, cached = kernel(double), kernel(double)
    assert (rebuilt(2), cached(3)) == (4, 6)
    assert (len(rebuilt.stats.cache_hits), len(cached.stats.cache_hits)) == (0, 1)
