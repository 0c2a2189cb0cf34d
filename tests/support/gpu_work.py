"""Make a GPU, real or emulated, look short of memory."""


def leave_free(monkeypatch, size):
    """Make the GPU report `size` free bytes, and check even the smallest hop against them."""
    from cugraph_sampling.core import devices
    from cugraph_sampling.engine.backends.cuda import backend as cuda

    monkeypatch.setattr(cuda, "SMALL_BOUND", 0)
    monkeypatch.setattr(devices, "ALWAYS_FITS", 0)
    monkeypatch.setattr(devices.Gpu, "free_bytes", lambda gpu: size)
