import os

import pytest
import torch

import tabrl


def pytest_configure(config):
    os.environ.setdefault("TABRL_CACHE", str(config.rootpath / ".pytest_cache" / "kernels"))
    torch.set_num_threads(1)  # the tests already run side by side


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def four_cell():
    return tabrl.make_env("four-cell")
